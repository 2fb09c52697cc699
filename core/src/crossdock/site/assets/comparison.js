// The latest diff or matrix.

// In the order in which they need attention.
const VERDICTS = new Map(Object.entries({
  different: look("✕", "different", "bad"), missing: look("∅", "missing", "bad"), failed: look("✕", "failed", "bad"),
  error: look("!", "error", "bad"), inherited: look("↳", "inherited", "warn"), skipped: look("–", "skipped", "warn"),
  unproven: look("?", "unproven", "other"), copied: look("≡", "copied", "other"), built: look("✓", "built", "model"),
  equal: look("✓", "equal", "good"),
}));
const verdictLook = (verdict) => VERDICTS.get(verdict) ?? look("?", verdict, "plain");
const named = (entry) => (entry.node === null ? entry.name : nodeLink(nodes[entry.node]));

function resultCard(result, diff, title = named(result)) {
  const values = (pairs) => (pairs ? pairs.map(([name, value]) => h("div", {}, `${name} = `, value === null ? h("em", {}, "NULL") : value || "''")) : h("em", {}, "no such row"));
  return h("article", { class: "card result", "aria-label": result.name },
    row(h("h3", {}, title), badge(verdictLook(result.verdict))),
    result.message && h("p", {}, result.message),
    result.causes.length > 0 && h("p", {}, `Caused by ${result.causes.join(", ")}`),
    !result.rows.includes(null) && muted(`${counted(result.rows[0], "row")} on ${diff.from}, ${counted(result.rows[1], "row")} on ${diff.to}`),
    result.notes.map((note) => muted(note)),
    table(["Column", "Rows that differ", "Likely cause", `Type on ${diff.from}`, `Type on ${diff.to}`], result.columns.map((column) => (
      [column.name, column.rows.toLocaleString("en"), column.cause, column.from_type ?? "absent", column.to_type ?? "absent"]))),
    table(["Sample row", diff.from, diff.to], result.samples.map((sample) => sample.map(values))),
    result.withheld && hint("Sample rows are left out. `docs generate --include-samples` adds them."));
}

function matrixTable({ targets, errors, rows }) {
  const cell = (own) => own && [
    badge(verdictLook(own.outcome)),
    ["failed", "skipped"].includes(own.outcome) && muted(own.message),
    own.failedTests.map((test) => h("p", {}, `✕ test failed: ${test}`)),
  ];
  const troubled = (line) => line.cells.some((own) => own && (own.failedTests.length || !["built", "equal"].includes(own.outcome)));
  return [
    errors.map(([target, error]) => h("p", {}, badge(verdictLook("error")), ` ${target}: ${error}`)),
    table(["Node", ...targets], [...rows].sort((a, b) => troubled(b) - troubled(a)).map((line) => [named(line), ...line.cells.map(cell)])),
  ];
}

function diffSections(diff) {
  const verdicts = new Map(diff.results.map((result) => [nodes[result.node], verdictLook(result.verdict)]));
  const describe = (node) => {
    const own = verdicts.get(node);
    return own ? { label: `${own.sign} ${node.name} · ${own.word}`, tone: own.tone } : { label: node.name, tone: "plain" };
  };
  const groupOf = ({ verdict, causes }) => {
    if (["different", "missing", "inherited"].includes(verdict)) return causes.length ? "Inherited differences" : "Root causes";
    return { equal: "Equal", error: "Errors" }[verdict] ?? "Not proven";
  };
  const within = (title) => diff.results.filter((result) => groupOf(result) === title);
  const cards = (title) => section(title, within(title).length > 0 && within(title).map((result) => resultCard(result, diff)));
  const equal = within("Equal").map((result) => nodes[result.node]).filter(Boolean);
  const troubled = ["Root causes", "Errors", "Inherited differences", "Not proven"];
  const first = troubled.flatMap(within).map((result) => nodes[result.node]).filter(Boolean);
  return [
    row(tally(diff.results.map((result) => verdictLook(result.verdict)), [...VERDICTS.values()])),
    graph([...new Set([...first.flatMap((node) => [node, ...node.parents]), ...overview()])], { describe, pick: (node) => go("node", { id: node.id }) }),
    troubled.map(cards),
    section("Equal", equal.length > 0 && h("p", {}, linkList(equal, 30))),
  ];
}

function comparisonView(parameters) {
  if (!content.comparison) {
    return sheet(h("h1", {}, "Comparison"), hint("Run `crossdock diff`, `migrate` or `matrix`, then generate this page again."));
  }
  const { at, diffs, matrix } = content.comparison;
  const diff = diffs.find((own) => own.to === parameters.to) ?? diffs[0];
  return sheet(
    row(h("h1", {}, diff ? `${diff.from} against ${diff.to}` : "Comparison"), h("span", { class: "muted" }, `Compared ${when(at)}`),
      diffs.length > 1 && choice("Against", diffs.map((own) => [own.to, own.to]), diff.to, (to) => go("comparison", { to }))),
    matrix?.errors.length > 0 && h("p", {}, badge(verdictLook("error")), ` Not compared: ${matrix.errors.map(([target]) => target).join(", ")}`),
    diff && diffSections(diff),
    section("Every target", matrix && matrixTable(matrix)));
}
