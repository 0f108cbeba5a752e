// What the side panel says. `page` has `statusOf`, `select` and `reveal`.

const PAGE_OF_ROWS = 50;

function button(className, onclick, ...children) {
  return Object.assign(element("button", className, children), { onclick });
}

const place = (source) => source && element("code", "place", source);

// Long lists grow on request.
function listing(title, items, row) {
  if (!items.length) return null;
  const list = element("ul", "rows");
  const extend = () => {
    const start = list.children.length;
    for (const item of items.slice(start, start + PAGE_OF_ROWS)) {
      list.append(element("li", "", row(item)));
    }
    more.textContent = `Show more (${items.length - list.children.length} left)`;
    more.hidden = list.children.length === items.length;
  };
  const more = button("plain", extend);
  extend();
  return [title && element("h3", "", title), list, more];
}

function stepButton(step, page) {
  const sign = element("b", "", SIGNS[step.action]);
  const name = step.action === "join" ? stepName(step) : step.object;
  const made = button(`step ${step.action}`, () => page.reveal(step), sign, name);
  made.ariaLabel = stepName(step);
  return made;
}

function reason(edge) {
  const facts = [element("span", "rule", edge.rule), place(edge.source)];
  return [element("p", "", edge.reason), element("p", "facts", facts)];
}

const wait = (edge, page) => [
  stepButton(edge.after, page),
  element("p", "aside", "waits for"),
  stepButton(edge.before, page),
  reason(edge),
];

function hazardView(hazard, page) {
  const status = page.statusOf(hazard);
  const heading = hazard.heading.replace(/^[a-z](?!\w*_)/, (first) => first.toUpperCase());
  const causes = hazard.causes.map(({ text, source }) =>
    element("li", "", text, " ", place(source)),
  );
  return element(
    "article",
    `hazard ${status}`,
    element("p", "facts", element("strong", `pill ${status}`, status), hazard.code, place(hazard.source)),
    element("h4", "", button("plain", () => page.select({ hazard }), heading)),
    element("p", "", hazard.summary),
    causes.length && [element("h5", "", "Why"), element("ol", "", causes)],
    hazard.repair && [element("h5", "", "In the safe order"), element("p", "", hazard.repair)],
    hazard.allowed && [element("h5", "", "Allowed"), element("p", "", hazard.allowed)],
    hazard.cure.length && element("h5", "", "Cure"),
    hazard.cure.map(({ code, text }) => element(code ? "pre" : "p", "", text)),
  );
}

function overview(data, order, page) {
  const without = data.failed ? "Not fully checked" : "No hazards";
  return [
    data.notices.map((notice) => element("p", "notice", notice)),
    element("h2", "", data.hazards.length ? counted(data.hazards.length, "hazard") : without),
    listing("", data.hazards, (hazard) => hazardView(hazard, page)),
    listing("Waits given up to avoid a cycle", order.dropped, (edge) => wait(edge, page)),
    element("p", "aside", "Choose a step or an arrow to see what waits for what, and why."),
  ];
}

function cardView(card, page) {
  const { steps } = card;
  const [step] = steps;
  const isFolded = steps.length > 1;
  const waits = steps.flatMap((each) => each.waits);
  const followers = steps.flatMap((each) => each.followers);
  const row = (side) => (edge) =>
    isFolded ? wait(edge, page) : [stepButton(edge[side], page), reason(edge)];
  return [
    element("p", "facts", isFolded ? `Wave ${step.wave}` : `Step ${step.id}, wave ${step.wave}`),
    element("h2", "address", cardName(card)),
    card.isJoin && !step.object && element("p", "", "It changes nothing. All that follows it waits for all that it waits for."),
    isFolded && button("action", () => page.reveal(step), "Unfold the instances"),
    !isFolded && step.half && [
      element("h3", "", "The other half of this replacement"),
      stepButton(step.half, page),
    ],
    listing("Waits for", waits, row("before")) ?? element("p", "aside", "It waits for nothing."),
    listing("Awaited by", followers, row("after")),
    listing("Hazards", [...new Set(steps.flatMap((each) => each.hazards))], (hazard) =>
      hazardView(hazard, page),
    ),
  ];
}

function linkView(link, page) {
  if (link.kind === "wait") {
    return [
      element("h2", "", link.edges.length > 1 ? counted(link.edges.length, "wait") : "Why it waits"),
      listing("", link.edges, (edge) => wait(edge, page)),
    ];
  }
  const firsts = link.from.steps.filter((step) => step.half);
  return [
    element("h2", "", "The halves of a replacement"),
    listing("", firsts, (step) => [
      stepButton(step, page),
      element("p", "aside", "and then"),
      stepButton(step.half, page),
    ]),
  ];
}
