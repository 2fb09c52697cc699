// Drawing some of the nodes. Cytoscape draws, and dagre lays out.

const NODE_HEIGHT = 32;
const LONGEST_LABEL = 44;
// dagre's time grows with the square of the nodes plus the columns that edges cross, and it blocks the page.
const MOST_LAYOUT_WORK = 700;
// A larger graph takes seconds to draw and cannot be read, so a part of it stands in until the rest is asked for.
const MOST_AT_ONCE = 500, PART = 100;
const SHAPES = { source: "barrel", seed: "cut-rectangle", exposure: "rectangle" };
let drawing = null;

function clearGraph() {
  drawing?.destroy();
  drawing = null;
}

// `wanted` has the most telling nodes first. `describe` gives a node's label and tone.
function graph(wanted, settings, whole = wanted.length <= MOST_AT_ONCE) {
  const { describe, focus, pick } = settings, shown = whole ? wanted : wanted.slice(0, PART);
  const canvas = h("div", { class: "canvas", role: "img", "aria-label": "Lineage graph" });
  const zoom = (factor) => drawing?.zoom({ level: drawing.zoom() * factor, renderedPosition: { x: canvas.clientWidth / 2, y: canvas.clientHeight / 2 } });
  const button = (text, label, click) => h("button", { "aria-label": label, click }, text);
  // The rest of the view is painted first.
  requestAnimationFrame(() => setTimeout(() => {
    if (!canvas.isConnected) return;
    clearGraph();
    drawing = draw(canvas, shown, describe, focus);
    drawing.on("tap", "node", (event) => pick(nodes[event.target.data("place")]));
    fit();
    if (shown.length && (focus || !whole || isPhone(canvas))) keepReadable(shown[0]);
    canvas.dataset.drawn = shown.length;
  }));
  const drawAll = () => canvas.parentElement.replaceWith(graph(wanted, settings, true));
  return h("div", { class: "graph" }, canvas,
    h("span", { class: "count muted" }, !whole && `${PART} of `, counted(wanted.length, "node"), !whole && [" ", button("Draw all", "Draw all", drawAll)]),
    h("div", { class: "zoom" }, button("+", "Zoom in", () => zoom(1.5)), button("−", "Zoom out", () => zoom(1 / 1.5)), button("Fit", "Fit", fit)));
}

function fit() {
  drawing?.fit(undefined, 24);
  if (drawing?.zoom() > 1.25) drawing.zoom(1.25).center();
}

const isPhone = (container) => container.clientWidth < 500;

// Where the labels would be too small, go close to one node, with as little empty space as there can be.
function keepReadable(node) {
  if (drawing.zoom() >= 0.5) return;
  const zoom = 0.75, margin = 24, at = drawing.getElementById(`n${node.place}`).position(), all = drawing.elements().boundingBox();
  const offset = (room, centre, start, end) => ((end - start) * zoom < room - 2 * margin
    ? (room - (start + end) * zoom) / 2
    : Math.min(margin - start * zoom, Math.max(room - margin - end * zoom, room / 2 - centre * zoom)));
  drawing.viewport({ zoom, pan: { x: offset(drawing.width(), at.x, all.x1, all.x2), y: offset(drawing.height(), at.y, all.y1, all.y2) } });
}

function draw(container, shown, describe, focus) {
  const boxes = new Map(shown.map((node) => {
    const { label, tone } = describe(node);
    const text = label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 15)}…${label.slice(-14)}` : label;
    return [node, { id: `n${node.place}`, place: node.place, label: text, tone, kind: node.kind, width: 28 + text.length * 7.8, height: NODE_HEIGHT }];
  }));
  for (const [node, box] of boxes) box.parents = node.parents.map((parent) => boxes.get(parent)).filter(Boolean);
  const all = numberColumns(boxes);
  const work = all.reduce((sum, box) => box.parents.reduce((own, parent) => own + box.column - parent.column, sum + 1), 0);
  const large = work > MOST_LAYOUT_WORK;
  // On a phone the graph runs down the screen.
  if (large) placeInColumns(all);
  else placeWithDagre(all, isPhone(container) ? "TB" : "LR");
  const elements = all.flatMap(({ parents, bends, x, y, ...data }) => [
    { data, position: { x, y }, classes: data.place === focus?.place ? "focus" : "" },
    ...parents.map((parent, at) => ({ data: { id: `${parent.id}-${data.id}`, source: parent.id, target: data.id, ...bends?.[at] } })),
  ]);
  return cytoscape({
    container, elements, style: graphStyle(large), layout: { name: "preset", fit: false }, maxZoom: 3, minZoom: 0.005,
    autoungrabify: true, autounselectify: true, boxSelectionEnabled: false, textureOnViewport: large,
  });
}

// Gives the boxes with parents first.
function numberColumns(boxes) {
  const waiting = new Map([...boxes].map(([node, box]) => [node, box.parents.length]));
  const ready = [...boxes.keys()].filter((node) => !waiting.get(node));
  for (const node of ready) {
    const box = boxes.get(node);
    box.column = box.parents.reduce((most, parent) => Math.max(most, parent.column + 1), 0);
    for (const child of node.children.filter((own) => boxes.has(own))) {
      waiting.set(child, waiting.get(child) - 1);
      if (!waiting.get(child)) ready.push(child);
    }
  }
  return ready.map((node) => boxes.get(node));
}

function placeWithDagre(all, rankdir) {
  const layout = new dagre.graphlib.Graph().setGraph({ rankdir, nodesep: 18, edgesep: 36, ranksep: 44 });
  for (const box of all) layout.setNode(box.id, { width: box.width, height: box.height });
  for (const box of all) for (const parent of box.parents) layout.setEdge(parent.id, box.id, {});
  if (all.length) dagre.layout(layout);
  for (const box of all) {
    ({ x: box.x, y: box.y } = layout.node(box.id));
    box.bends = box.parents.map((parent) => bendsOf(parent, box, layout.edge(parent.id, box.id).points));
  }
}

// A straight edge across several columns would pass behind other nodes, and seem to come from them.
// Cytoscape takes each point as a fraction of the straight line and a distance from it.
function bendsOf(from, to, points) {
  if (points.length <= 3) return {};
  const dx = to.x - from.x, dy = to.y - from.y, length = Math.hypot(dx, dy);
  const inner = points.slice(1, -1).map(({ x, y }) => [x - from.x, y - from.y]);
  return { along: inner.map(([x, y]) => (x * dx + y * dy) / length ** 2), aside: inner.map(([x, y]) => (y * dx - x * dy) / length) };
}

// Each box goes near its parents' height, and a tall column wraps.
function placeInColumns(all) {
  const columns = [], tallest = Math.ceil(Math.sqrt(all.length) * 2);
  for (const box of all) (columns[box.column] ??= []).push(box);
  let left = 0;
  for (const column of columns) {
    const height = (box) => box.parents.reduce((sum, parent) => sum + parent.y, 0) / (box.parents.length || 1);
    const width = column.reduce((most, box) => Math.max(most, box.width), 0) + 24;
    const across = Math.ceil(column.length / tallest), down = Math.ceil(column.length / across);
    column.sort((a, b) => height(a) - height(b)).forEach((box, at) => {
      box.x = left + (at % across + 0.5) * width;
      box.y = (Math.floor(at / across) - down / 2) * (NODE_HEIGHT + 14);
    });
    left += across * width + 140;
  }
}

function graphStyle(large) {
  const theme = getComputedStyle(document.documentElement);
  const colour = (name) => theme.getPropertyValue(`--${name}`).trim();
  const lines = large
    ? { "curve-style": "haystack", "haystack-radius": 0, width: 1 }
    : { "curve-style": "bezier", width: 1.5, "target-arrow-shape": "triangle", "target-arrow-color": colour("edge") };
  return [
    { selector: "node", style: {
      label: "data(label)", width: "data(width)", height: NODE_HEIGHT, shape: large ? "rectangle" : "round-rectangle", "border-width": 1.5,
      color: colour("text"), "font-family": "monospace", "font-size": 13, "text-valign": "center", "min-zoomed-font-size": large ? 5 : 0,
    } },
    ...Object.entries(SHAPES).map(([kind, shape]) => ({ selector: `node[kind="${kind}"]`, style: { shape } })),
    ...["good", "warn", "bad", "other", "plain", "model"].map((tone) => (
      { selector: `node[tone="${tone}"]`, style: { "background-color": colour(`${tone}-fill`), "border-color": colour(tone) } })),
    { selector: 'node[kind="exposure"]', style: { "border-style": "dashed" } },
    { selector: ".focus", style: { "border-width": 4, "font-weight": "bold" } },
    { selector: "edge", style: { "line-color": colour("edge"), ...lines } },
    { selector: "edge[along]", style: {
      "curve-style": "unbundled-bezier", "edge-distances": "node-position", "control-point-weights": "data(along)", "control-point-distances": "data(aside)",
    } },
  ];
}
