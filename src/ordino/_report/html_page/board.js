// Draws a layout. Text only ever enters the page through `element`, as text.

const SIGNS = { create: "+", update: "~", destroy: "−", read: "≤", forget: "·", join: "◆" };
const GRAVEST_FIRST = ["error", "warning", "allowed", "repaired", "note"];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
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

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function stepName(step) {
  if (step.action !== "join") return `${step.action} ${step.object}`;
  return step.object
    ? `check ${step.object}`
    : `join ${step.id} of ${counted(step.waits.length, "step")}`;
}

function cardName({ steps }) {
  if (steps.length === 1) return stepName(steps[0]);
  const verb = steps[0].action === "join" ? "check" : steps[0].action;
  return `${verb} ${steps[0].block} (${counted(steps.length, "instance")})`;
}

// Fills `board`, and gives each card and link its `element`.
function draw(board, layout, { isCyclic, statusOf, select }) {
  const waves = Array.from({ length: layout.waves }, (_, column) =>
    placed(element("span", "", `${isCyclic ? "Loop" : "Wave"} ${column + 1}`), {
      left: columnLeft(column),
    }),
  );
  const lanes = layout.lanes.map(({ module, top, height }) =>
    placed(element("div", "lane", element("span", "", module || "root module")), { top, height }),
  );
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
    card.element = drawCard(card, statusOf);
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

function drawCard(card, statusOf) {
  const [step] = card.steps;
  const isFolded = card.steps.length > 1;
  const statuses = new Set(card.steps.flatMap((each) => each.hazards.map(statusOf)));
  const status = GRAVEST_FIRST.find((each) => statuses.has(each));
  const made = element("button", `card ${step.action}${isFolded ? " folded" : ""}`);
  if (status) made.dataset.hazard = status;
  if (!card.isJoin) {
    const age = step.action === "create" ? "new" : "old";
    const remark = step.deposed ? "deposed" : step.half && age;
    made.append(
      element("b", "sign", SIGNS[step.action]),
      element("span", "type", isFolded ? step.type : `${step.moduleKeys} ${step.type}`),
      element(
        "span",
        "name",
        element("span", "", isFolded ? step.name : step.name + step.key),
        isFolded && element("i", "", `×${card.steps.length}`),
        remark && element("i", "", remark),
      ),
      status ? element("span", `flag ${status}`, status) : "",
    );
  }
  made.title = cardName(card);
  made.ariaLabel = `${made.title}, wave ${step.wave}${status ? `, hazard: ${status}` : ""}`;
  made.tabIndex = -1;
  const { x, y, width, height } = card;
  return placed(made, { left: x, top: y - height / 2, width, height });
}
