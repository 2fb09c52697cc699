// The address after `#` holds the view and its settings, so that any view can be linked to.

const VIEWS = { lineage: lineageView, node: nodeView, freshness: freshnessView, comparison: comparisonView };

function show() {
  const [asked, settings] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "lineage";
  const main = document.querySelector("main");
  // A keyboard user stays on the control that changed the view.
  const identity = (element) => element.getAttribute("aria-label") ?? element.textContent;
  const active = main.contains(document.activeElement) ? identity(document.activeElement) : null;
  const listed = main.querySelector("aside ul")?.scrollTop;
  clearGraph();
  put(main, VIEWS[name](Object.fromEntries(new URLSearchParams(settings))));
  main.scrollTop = 0;
  main.querySelector("aside ul")?.scrollTo(0, listed ?? 0);
  if (active) [...main.querySelectorAll("aside a, button, select, input")].find((own) => identity(own) === active)?.focus({ preventScroll: true });
  for (const tab of document.querySelectorAll("nav a")) {
    if (tab.hash === `#${name}`) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
}

document.title = `${content.project} · crossdock`;
put(document.getElementById("project"), content.project);
put(document.getElementById("generated"), `${content.target} · ${when(content.generatedAt)}`);
addEventListener("hashchange", show);
// The graph is a canvas, which the style sheet does not reach.
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();
