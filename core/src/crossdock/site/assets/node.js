// A node's own page.

function nodeView({ id }) {
  const node = nodesById.get(id);
  if (!node) return sheet(h("h1", {}, "No such node"), muted("It was renamed, removed or left out of this page."));
  const links = (list) => list.length > 0 && h("p", {}, linkList(list, 30));
  const code = (text) => text && h("pre", { tabindex: 0 }, text.trim());
  const fact = ([title, value]) => [h("dt", {}, title), h("dd", {}, /^https?:\/\//.test(value) ? h("a", { href: value }, value) : value)];
  const source = boardByNode.get(node.place);
  const results = (content.comparison?.diffs ?? []).flatMap((diff) => (
    diff.results.filter((result) => result.node === node.place).map((result) => resultCard(result, diff, `${diff.from} against ${diff.to}`))));
  return sheet(
    row(h("h1", {}, node.name), badge(kindLook(node))),
    row(Object.entries({ up: "Where it comes from", down: "What depends on it" }).map(([show, title]) => (
      h("a", { class: "button", href: address("lineage", { focus: id, show }) }, title)))),
    node.hidden ? muted("The project hides this node's details.") : [
      node.html ? prose(node.html) : muted("No description."),
      h("dl", {}, node.facts.map(fact)),
      section("Columns", table(["Name", "Type", "Description"], node.columns.map((column) => (
        [column.name, column.absent ? "not in the warehouse" : column.type, prose(column.html)])))),
      section("Tests", table(["Name", "Column"], node.tests)),
    ],
    section("Freshness", source && sourceCard(source, content.target, DEFAULT_PERIOD)),
    section("Final models and exposures", !source && links(affectedBy(node))),
    section("Comparison", results.length > 0 && results),
    section("Reads", links(node.parents)),
    section("Read by", links(node.children)),
    section("Raw code", code(node.raw)),
    section("Compiled SQL", node.problem ? muted(`It did not compile. ${node.problem}`) : code(node.compiled)),
  );
}
