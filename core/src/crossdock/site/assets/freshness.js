// The freshness board. A bar, like a history's last check, is [time, age, status].

const DEFAULT_PERIOD = 1;
const boardByNode = new Map(content.board.sources.map((source) => [source.node, source]));
const historyOn = (source, target) => source?.histories.find((history) => history.target === target);
const statusOf = (history) => (history ? STATUSES[history.last[2]] : UNCHECKED);
const sourceStatus = (node) => statusOf(historyOn(boardByNode.get(node.place), content.target));
const affectedBy = (node) => node.affected.map((place) => nodes[place]).sort((a, b) => (b.kind === "exposure") - (a.kind === "exposure"));
const ageText = ([, age, status]) => (age !== null ? `${duration(age)} old` : status === 2 ? "its age could not be read" : "no rows");

function chart(source, { bars, from }) {
  const limits = [[source.warnAfter, "warn"], [source.errorAfter, "bad"]].filter(([limit]) => limit !== null);
  const highestLimit = Math.max(0, ...limits.map(([limit]) => limit)), highestAge = Math.max(0, ...bars.map((bar) => bar?.[1] ?? 0));
  // One long outage must not flatten the thresholds.
  const top = Math.max(highestLimit * 1.2, Math.min(highestAge, highestLimit * 3 || Infinity), 1);
  const y = (age) => 100 - Math.min(1, age / top) * 100;
  const width = Math.max(bars.length, 20);
  const shape = (bar, at) => {
    // A check that found no age is a wedge, so that it differs from a tall bar without colour.
    if (bar[1] === null || bar[2] === 2) return `M${at + 0.1} 0h.8l-.4 100z`;
    return `M${at + 0.1} 100V${Math.min(y(bar[1]), 97)}h.8V100z`;
  };
  const pointed = h("div", { class: "axis muted" }, `since ${when(from)}`);
  const point = (event) => {
    const area = event.currentTarget.getBoundingClientRect(), bar = bars[Math.floor((event.clientX - area.left) / area.width * width)];
    put(pointed, bar ? `${when(bar[0])}: ${STATUSES[bar[2]].word}, ${ageText(bar)}` : "no check");
  };
  return [
    svg("svg", { class: "chart", viewBox: `0 0 ${width} 100`, preserveAspectRatio: "none", role: "img", "aria-label": "Age at each check", pointermove: point, pointerdown: point },
      STATUSES.map(({ tone }, status) => svg("path", { class: tone, d: bars.map((bar, at) => (bar?.[2] === status ? shape(bar, at) : "")).join("") })),
      limits.map(([limit, tone]) => svg("line", { class: tone, x1: 0, x2: width, y1: y(limit), y2: y(limit) }))),
    pointed,
  ];
}

function sourceCard(source, target, period) {
  const node = nodes[source.node], history = historyOn(source, target), summary = history?.periods[period];
  const limits = [["warn", source.warnAfter], ["stale", source.errorAfter]].filter(([, limit]) => limit !== null);
  const sinceCheck = history && Date.now() / 1000 - history.last[0];
  const outdated = history?.last[2] === 0 && limits.some(([, limit]) => sinceCheck + history.last[1] > limit);
  return h("article", { class: "card source", "aria-label": node.name },
    h("div", {},
      row(h("h3", {}, nodeLink(node)), badge(statusOf(history)), outdated && badge(look("!", "may have gone stale since", "warn"))),
      h("p", {}, history && [h("strong", {}, ageText(history.last)), " · "], limits.map(([word, limit]) => `${word} after ${duration(limit)}`).join(", ")),
      history && muted(`Checked ${when(history.last[0])}, ${duration(sinceCheck)} ago`),
      node.affected.length > 0 && h("p", {}, history?.last[2] ? "Affects " : "Feeds ", linkList(affectedBy(node), 5))),
    summary
      ? h("div", {}, chart(source, summary), h("p", {},
        `${Math.floor(summary.passed * 1000 / summary.checks) / 10}% of ${counted(summary.checks, "check")} passed · ${counted(summary.incidents, "incident")}`,
        summary.longestGap !== null && ` · longest gap ${duration(summary.longestGap)}`))
      : hint(history ? "No checks in this period." : "Run `crossdock source freshness`, then generate this page again."));
}

function freshnessView(parameters) {
  const { sources, periods } = content.board, title = h("h1", {}, "Freshness");
  if (!sources.length) return sheet(title, muted("No source has freshness thresholds."));
  const checkedOn = [...new Set(sources.flatMap((source) => source.histories.map((history) => history.target)))].sort();
  const target = [parameters.target, content.target].find((name) => checkedOn.includes(name)) ?? checkedOn[0] ?? content.target;
  const period = Object.hasOwn(periods, parameters.period) && Number(parameters.period) >= 0 ? Number(parameters.period) : DEFAULT_PERIOD;
  const order = [...STATUSES.slice(1).reverse(), UNCHECKED, STATUSES[0]];
  const status = (source) => statusOf(historyOn(source, target));
  const sorted = [...sources].sort((a, b) => order.indexOf(status(a)) - order.indexOf(status(b)));
  const change = (name) => (value) => go("freshness", { target, period, [name]: value });
  return sheet(
    row(title, tally(sources.map(status), order)),
    row(checkedOn.length > 0 && choice("Target", checkedOn.map((name) => [name, name]), target, change("target")),
      choice("Period", [...periods.entries()], period, change("period")),
      h("span", { class: "muted" }, "Bars show the age. Dotted line: warn. Dashed line: stale. Wedge: no age found.")),
    sorted.map((source) => sourceCard(source, target, period)));
}
