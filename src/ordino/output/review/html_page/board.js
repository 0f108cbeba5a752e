// Draws a layout. Text only ever enters the page through `element`, as text.

const SIGNS = { create: "+", update: "~", destroy: "−", read: "≤", forget: "·", join: "◆" };
const GRAVEST_FIRST = ["error", "warning", "repaired", "allowed", "note"];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

function button(className, onclick, ...children) {
  return Object.assign(element("button", className, children), { onclick });
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function placed(made, box) {
  for (const [side, pixels] of Object.entries(box)) made.style[side] = `${pixels}px`;
  return made;
}

// Fills `board`, and gives each card and link its `element`.
function draw(board, layout, { isCyclic, select, unfoldModule }) {
  const waves = Array.from({ length: layout.waves }, (_, column) =>
    placed(element("span", "", `${isCyclic ? "Loop" : "Wave"} ${column + 1}`), {
      left: columnLeft(column),
    }),
  );
  const lanes = layout.lanes.map(({ module, top, height, isFolded }) => {
    const name = module || "root module";
    const unfold = isFolded && button("plain", () => unfoldModule(module), "Unfold");
    if (unfold) unfold.ariaLabel = `Unfold ${name}`;
    return placed(element("div", "lane", element("span", "", name, unfold)), { top, height });
  });
  const wires = shape("svg", { width: layout.width, height: layout.height, "aria-hidden": true });
  wires.append(
    shape(
      "marker",
      {
        id: "tip",
        refX: 7,
        refY: 4,
        markerWidth: 8,
        markerHeight: 8,
        markerUnits: "userSpaceOnUse",
      },
      shape("path", { d: "M0 0L8 4L0 8z" }),
    ),
  );
  for (const link of layout.links) {
    const isRepair = link.edges.some((edge) => edge.rule === "repair");
    link.element = shape(
      "g",
      { class: `link ${link.kind}${isRepair ? " repair" : ""}` },
      shape("path", { class: "reach", d: link.path }),
      shape("path", { class: "wire", d: link.path }),
    );
    link.element.onclick = () => select({ link });
    wires.append(link.element);
  }
  for (const card of layout.cards) {
    card.element = drawCard(card);
    card.element.onclick = () => select({ card });
  }
  const cards = layout.cards.map((card) => card.element);
  placed(board, { width: layout.width, height: layout.height });
  board.replaceChildren(
    element("div", "", lanes, wires, cards),
    element("div", "waves", waves),
    cards.length ? "" : element("p", "empty", "There are no steps to show."),
  );
}

function drawCard(card) {
  const [step] = card.steps;
  const isFolded = card.steps.length > 1;
  const statuses = new Set(card.steps.flatMap((each) => each.hazards.map((h) => h.status)));
  const status = GRAVEST_FIRST.find((each) => statuses.has(each));
  const made = element("button", `card ${step.action}${isFolded ? " folded" : ""}`);
  if (status) made.dataset.hazard = status;
  if (!card.isJoin) {
    const age = step.action === "create" ? "new" : "old";
    const remark = step.deposed ? "deposed" : step.half && age;
    const moduleKeys = !isFolded && step.shortModuleKeys;
    made.append(
      element("b", "sign", SIGNS[step.action]),
      element("span", "type", moduleKeys && element("b", "", moduleKeys), element("span", "", step.type)),
      element(
        "span",
        "name",
        element("span", "", step.name),
        !isFolded && step.shortKey && element("b", "", step.shortKey),
        isFolded && element("i", "", `×${card.steps.length}`),
        remark && element("i", "", remark),
      ),
      status ? element("span", `flag ${status}`, status) : "",
      step.createFirst ? element("span", "first", "create-first") : "",
    );
  }
  made.title = cardName(card);
  const details = [`wave ${step.wave}`, step.createFirst && "create-first", status && `hazard: ${status}`];
  made.ariaLabel = [made.title, ...details.filter(Boolean)].join(", ");
  made.tabIndex = -1;
  const { x, y, width, height } = card;
  return placed(made, { left: x, top: y - height / 2, width, height });
}
