// The view as the URL's fragment, so that Back stays on the page and a link can point to a step.
//   #order=safe&step=destroy+aws_instance.web&unfold=all+of+module.app

function readView() {
  const found = new URLSearchParams(location.hash.slice(1));
  const single = ["order", "step", "hazard", "from", "to", "kind", "search"];
  const view = Object.fromEntries(single.map((name) => [name, found.get(name)]));
  return { ...view, unfold: found.getAll("unfold") };
}

// Each letter of a search would otherwise be an entry of the history.
function writeView(view, { replace }) {
  const pairs = Object.entries(view).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => (value ? [[name, value]] : [])),
  );
  const fragment = String(new URLSearchParams(pairs));
  if (fragment === location.hash.slice(1)) return;
  history[replace ? "replaceState" : "pushState"](null, "", `#${fragment}`);
}
