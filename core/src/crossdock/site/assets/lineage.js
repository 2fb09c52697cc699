// The graph, with search and focus.

const MOST_LISTED = 200;
const DIRECTIONS = { up: ["Upstream", "parents"], both: ["Both", "parents", "children"], down: ["Downstream", "children"] };
let query = "";

// Matches in the name come first.
function search(text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean), whole = words.join(" ");
  const holds = (haystack) => words.every((word) => haystack.includes(word));
  const rank = (node) => {
    const name = node.name.toLowerCase();
    if (holds(name)) return name === whole ? 0 : 1;
    node.words ??= [name, node.kind, plainText(node.html), node.facts?.map((fact) => fact[1]), node.columns?.map((own) => own.name)].join(" ").toLowerCase();
    return holds(node.words) ? 2 : 3;
  };
  const ranks = nodes.map(rank);
  return nodes.filter((node) => ranks[node.place] < 3).sort((a, b) => ranks[a.place] - ranks[b.place]);
}

const plainText = (html) => (html ? prose(html).textContent : "");

function finder(focus, focusing) {
  const list = h("ul", { "aria-label": "Nodes" }), count = h("span", { class: "muted", role: "status" });
  const update = () => {
    const found = search(query);
    put(list, found.slice(0, MOST_LISTED).map((node) => h("li", {},
      h("a", { href: address("lineage", focusing(node)), "aria-current": node === focus ? "true" : null }, h("span", {}, node.name), badge(kindLook(node))))));
    put(count, found.length > MOST_LISTED ? `The first ${MOST_LISTED} of ${counted(found.length, "node")}` : counted(found.length, "node"));
  };
  update();
  return h("aside", {}, h("input", {
    type: "search", value: query, placeholder: "Search names, columns, text", "aria-label": "Search",
    input: (event) => { query = event.target.value; update(); },
    keydown: (event) => event.key === "Enter" && list.querySelector("a")?.click(),
  }), count, list);
}

// The nearest first, taking each direction in turn.
function around(focus, show, steps) {
  const turns = DIRECTIONS[show].slice(1).flatMap((way) => [...[...reachable(focus, way, steps || Infinity)].entries()]);
  return [focus, ...turns.sort((a, b) => a[0] - b[0]).map(([, node]) => node)];
}

// Sources in trouble first, each with the start of what it feeds.
function overview() {
  const trouble = (node) => Math.max(0, STATUSES.indexOf(sourceStatus(node)));
  const starts = nodes.filter((node) => !node.parents.length).sort((a, b) => trouble(b) - trouble(a));
  return [...new Set([...starts.flatMap((node) => [node, ...reachable(node, "children", 3)]), ...nodes])];
}

function lineageView(parameters) {
  const focus = nodesById.get(parameters.focus);
  const show = Object.hasOwn(DIRECTIONS, parameters.show) ? parameters.show : "both", steps = Number(parameters.steps) || "";
  const focusing = (node, changes) => ({ focus: node.id, show, steps, ...changes });
  const controls = focus
    ? [
      h("strong", {}, focus.name), h("a", { class: "button", href: address("node", { id: focus.id }) }, "Details"),
      Object.entries(DIRECTIONS).map(([key, [title]]) => (
        h("button", { "aria-pressed": key === show, click: () => go("lineage", focusing(focus, { show: key })) }, title))),
      choice("Steps", [["", "all"], [1, "1"], [2, "2"], [3, "3"]], steps, (value) => go("lineage", focusing(focus, { steps: value }))),
      h("a", { href: address("lineage") }, "Show everything"),
    ]
    : h("span", { class: "muted" }, "Choose a node to see where its data comes from and what depends on it.");
  const describe = (node) => {
    const status = sourceStatus(node), flagged = STATUSES.indexOf(status) > 0;
    return { label: flagged ? `${node.name} ${status.sign} ${status.word}` : node.name, tone: kindLook(node).tone };
  };
  const pick = (node) => (node === focus ? go("node", { id: node.id }) : go("lineage", focusing(node)));
  return h("div", { class: "lineage" }, finder(focus, focusing),
    h("div", { class: "stage" }, row(controls), graph(focus ? around(focus, show, steps) : overview(), { describe, focus, pick })));
}
