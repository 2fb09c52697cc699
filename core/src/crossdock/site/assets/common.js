// The data, and the pieces that every view is made of. Users' text only ever becomes a text node.

const content = JSON.parse(document.getElementById("content").textContent);
const nodes = content.nodes;
nodes.forEach((node, place) => Object.assign(node, { place, children: [] }));
for (const node of nodes) {
  node.parents = node.parents.map((place) => nodes[place]);
  for (const parent of node.parents) parent.children.push(node);
}
const nodesById = new Map(nodes.map((node) => [node.id, node]));

// Every state has a sign and a word as well as a colour.
const look = (sign, word, tone) => ({ sign, word, tone });
// In the order of the history's status codes.
const STATUSES = [look("✓", "fresh", "good"), look("!", "warning", "warn"), look("?", "check failed", "other"), look("✕", "stale", "bad")];
const UNCHECKED = look("–", "never checked", "plain");
const KIND_TONES = { source: "good", model: "model", snapshot: "model", exposure: "other" };
const kindLook = (node) => look("", node.kind, KIND_TONES[node.kind] ?? "plain");

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}
const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const put = (element, ...children) => element.replaceChildren(fill(document.createDocumentFragment(), {}, children));

// The one exception: Markdown that was rendered with HTML and images turned off.
const prose = (html) => Object.assign(h("div"), { innerHTML: html ?? "" });

const address = (view, parameters = {}) => `#${view}?${new URLSearchParams(parameters)}`;
const go = (view, parameters) => { location.hash = address(view, parameters); };
const nodeLink = (node) => h("a", { href: address("node", { id: node.id }) }, node.name);
const badge = ({ sign, word, tone }, count) => h("span", { class: `badge ${tone}` }, [sign, count, word].filter(Boolean).join(" "));
const muted = (text) => h("p", { class: "muted" }, text);
// Our own advice, with commands between backticks.
const hint = (text) => muted(text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part)));
const row = (...children) => h("div", { class: "row" }, children);
const sheet = (...children) => h("div", { class: "sheet" }, children);
const section = (title, body) => body && h("section", { "aria-label": title }, h("h2", {}, title), body);
const counted = (count, word) => `${count.toLocaleString("en")} ${word}${count === 1 ? "" : "s"}`;
const when = (seconds) => new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

function duration(seconds) {
  const minutes = Math.floor(Math.max(0, seconds) / 60), hours = Math.floor(minutes / 60);
  const parts = hours >= 48 ? [[Math.floor(hours / 24), "d"], [hours % 24, "h"]] : [[hours, "h"], [minutes % 60, "m"]];
  return parts.filter(([count]) => count).map((part) => part.join("")).join(" ") || "0m";
}

function table(titles, rows) {
  if (!rows.length) return null;
  const line = (tag) => (cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, line("th")(titles)), h("tbody", {}, rows.map(line("td")))));
}

// A long list is made only when it is asked for.
function linkList(list, most = 8) {
  const links = (some) => some.map((node, at) => [at ? ", " : "", nodeLink(node), node.kind === "exposure" && " (exposure)"]);
  const holder = h("span", {}, links(list.slice(0, most)));
  if (list.length > most) holder.append(" ", h("button", { click: () => put(holder, links(list)) }, `${list.length - most} more`));
  return holder;
}

// `options` are pairs of a value and its text.
function choice(label, options, current, change) {
  const items = options.map(([value, text]) => h("option", { value, selected: String(value) === String(current) ? "" : null }, text));
  return h("label", {}, `${label} `, h("select", { "aria-label": label, change: (event) => change(event.target.value) }, items));
}

function tally(looks, order) {
  const counts = order.map((own) => [own, looks.filter((other) => other === own).length]);
  return counts.map(([own, count]) => count > 0 && badge(own, count));
}

function reachable(start, direction, steps = Infinity) {
  const found = new Set();
  for (let frontier = [start]; frontier.length && steps-- > 0; ) {
    frontier = frontier.flatMap((node) => node[direction]).filter((node) => !found.has(node) && found.add(node));
  }
  return found;
}
