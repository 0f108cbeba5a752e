// What the side panel says. `page` has `statusOf`, `select`, `reveal` and `cardOf`.

const PAGE_OF_ROWS = 50;
const MOST_REASONS = 5;

function button(className, onclick, ...children) {
  return Object.assign(element("button", className, children), { onclick });
}

const place = (source) => source && element("code", "place", source);

// Sets a command between backticks as code. Any other backtick may belong to a key, and stays.
function paragraph(text) {
  const parts = text.split(/`((?:ordino|terraform|tofu) [\w =-]+)`/);
  const set = parts.map((part, position) => (position % 2 ? element("code", "", part) : part));
  return element("p", "", set);
}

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

// For one step, or for several on one folded card.
function stepButton(steps, page) {
  const [step] = steps;
  const go = () => (steps[1] ? page.select({ card: page.cardOf(step) }) : page.reveal(step));
  const name = cardName({ steps });
  return button(`step ${step.action}`, go, element("b", "", SIGNS[step.action]), name);
}

// Edges between the same two cards that have the same reason are told once.
function bundles(edges, page) {
  const cardId = (step) => page.cardOf(step).steps[0].id;
  const key = (edge) => [cardId(edge.before), cardId(edge.after), edge.reason, edge.source].join();
  return [...Map.groupBy(edges, key).values()].map((like) => ({
    ...like[0],
    before: [...new Set(like.map((edge) => edge.before))],
    after: [...new Set(like.map((edge) => edge.after))],
  }));
}

// An edge that only leads into or out of a join has its reason on the join's other side.
function reason(bundle) {
  const [[before], [after]] = [bundle.before, bundle.after];
  const across = before.action === "join" ? before.waits : after.followers;
  const telling = bundle.rule === "join" ? across.filter((edge) => edge.rule !== "join") : [];
  const distinct = new Map(telling.map((edge) => [`${edge.reason} ${edge.source}`, edge]));
  return (telling.length ? [...distinct.values()].slice(0, MOST_REASONS) : [bundle]).map((edge) => [
    element("p", "", edge.reason),
    element("p", "facts", element("span", "rule", edge.rule), place(edge.source)),
  ]);
}

const wait = (bundle, page) => [
  stepButton(bundle.after, page),
  element("p", "aside", "waits for"),
  stepButton(bundle.before, page),
  reason(bundle),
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
    element(
      "p",
      "facts",
      element("strong", `pill ${status}`, status),
      hazard.code,
      place(hazard.source),
    ),
    element(
      "h4",
      "",
      button("plain", () => page.select({ hazard }), heading),
    ),
    element("p", "", hazard.summary),
    causes.length && [element("h5", "", "Why"), element("ol", "", causes)],
    hazard.repair && [element("h5", "", "In the safe order"), element("p", "", hazard.repair)],
    hazard.allowed && [element("h5", "", "Allowed"), element("p", "", hazard.allowed)],
    hazard.cure.length && element("h5", "", "Cure"),
    hazard.cure.map(({ code, text }) => (code ? element("pre", "", text) : paragraph(text))),
  );
}

function overview(data, order, page) {
  const without = data.failed ? "Not fully checked" : "No hazards";
  const dropped = bundles(order.dropped, page);
  return [
    data.notices.map((notice) => element("p", "notice", notice)),
    element("h2", "", data.hazards.length ? counted(data.hazards.length, "hazard") : without),
    listing("", data.hazards, (hazard) => hazardView(hazard, page)),
    listing("Waits given up to avoid a cycle", dropped, (bundle) => wait(bundle, page)),
    element("p", "aside", "Choose a step or an arrow to see what waits for what, and why."),
  ];
}

function cardView(card, page) {
  const { steps } = card;
  const [step] = steps;
  const isFolded = steps.length > 1;
  const waits = bundles(
    steps.flatMap((each) => each.waits),
    page,
  );
  const followers = bundles(
    steps.flatMap((each) => each.followers),
    page,
  );
  const row = (side) => (bundle) => [stepButton(bundle[side], page), reason(bundle)];
  return [
    element("p", "facts", isFolded ? `Wave ${step.wave}` : `Step ${step.id}, wave ${step.wave}`),
    element("h2", "", cardName(card)),
    card.isJoin &&
      !step.object &&
      element("p", "", "It changes nothing. All that follows it waits for all that it waits for."),
    isFolded && button("action", () => page.reveal(step), "Unfold the instances"),
    !isFolded &&
      step.half && [
        element("h3", "", "The other half of this replacement"),
        stepButton([step.half], page),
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
      element(
        "h2",
        "",
        link.edges.length > 1 ? counted(link.edges.length, "wait") : "Why it waits",
      ),
      listing("", bundles(link.edges, page), (bundle) => wait(bundle, page)),
    ];
  }
  const firsts = link.from.steps.filter((step) => step.half);
  return [
    element("h2", "", "The halves of a replacement"),
    listing("", firsts, (step) => [
      stepButton([step], page),
      element("p", "aside", "and then"),
      stepButton([step.half], page),
    ]),
  ];
}
