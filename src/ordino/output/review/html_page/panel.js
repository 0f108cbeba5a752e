// What the side panel says. `page` has `select`, `reveal` and `cardOf`.

const PAGE_OF_ROWS = 50;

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
    const hadFocus = document.activeElement === more;
    more.hidden = list.children.length === items.length;
    if (hadFocus) list.children[start].querySelector("button")?.focus();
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

// Edges between the same two cards that have the same reasons are told once.
function bundles(edges, page) {
  const cardId = (step) => page.cardOf(step).steps[0].id;
  const told = (edge) => (edge.hops ?? [edge]).map((hop) => `${hop.reason} ${hop.source}`);
  const key = (edge) => [cardId(edge.before), cardId(edge.after), told(edge)].join();
  return [...Map.groupBy(edges, key).values()].map((like) => ({
    hops: like[0].hops ?? [like[0]],
    before: [...new Set(like.map((edge) => edge.before))],
    after: [...new Set(like.map((edge) => edge.after))],
  }));
}

// A join changes nothing, so an edge to one stands for edges to the real steps behind it.
function throughJoins(edges, side) {
  const onwards = side === "before" ? "waits" : "followers";
  const pending = edges.map((edge) => ({ ...edge, hops: [edge] }));
  const [real, passed] = [[], new Set()];
  for (const edge of pending) {
    const far = edge[side];
    const way = [far.id, ...edge.hops.map((hop) => `${hop.reason} ${hop.source}`)].join();
    if (!isJoin(far)) real.push(edge);
    else if (!passed.has(way)) {
      passed.add(way);
      const hops = edge.hops.filter((hop) => hop.rule !== "join");
      for (const next of far[onwards]) {
        const isIdle = next.rule === "join" && hops.length;
        pending.push({ ...edge, [side]: next[side], hops: isIdle ? hops : [...hops, next] });
      }
    }
  }
  return real;
}

const reason = ({ hops }) =>
  hops.map((hop) => [
    element("p", "", hop.reason),
    element("p", "facts", element("span", "rule", hop.rule), place(hop.source)),
  ]);

const wait = (bundle, page) => [
  stepButton(bundle.after, page),
  element("p", "aside", "waits for"),
  stepButton(bundle.before, page),
  reason(bundle),
];

function tellingView({ summary, source, causes, remarks, cure }) {
  const labelled = (label, text) => element("p", "", element("strong", "", `${label}: `), text);
  const rows = causes.map((cause) => element("li", "", cause.text, " ", place(cause.source)));
  return [
    element("p", "", summary, " ", place(source)),
    rows.length && element("ol", "", rows),
    remarks.map(({ label, text }) => labelled(label, text)),
    cure.length && element("p", "", element("strong", "", "Cure")),
    cure.map(({ code, text }) => (code ? element("pre", "", text) : paragraph(text))),
  ];
}

function hazardView(hazard, page, level = "h3") {
  const { status } = hazard;
  const heading = hazard.heading.replace(/^[a-z](?!\w*_)/, (first) => first.toUpperCase());
  const whole = element("details", "", element("summary", "", "Every cause and cure"));
  whole.ontoggle = () => {
    whole.append(element("div", "", hazard.full.map(tellingView)));
    whole.ontoggle = null;
  };
  return element(
    "article",
    `hazard ${status}`,
    element("p", "facts", element("strong", `pill ${status}`, status), hazard.codes.join(", ")),
    element(
      level,
      "title",
      button("plain", () => page.select({ hazard }), heading),
    ),
    tellingView(hazard.brief),
    hazard.full.length && whole,
  );
}

function errorView({ summary, detail, source }) {
  const title = element("h3", "title", `Error: ${summary}`);
  return element("article", "hazard error", title, element("p", "said", detail), place(source));
}

function overview(data, headline, order, page) {
  const dropped = bundles(order.dropped, page);
  const isUnexplained = data.failed && !data.errors.length && !order.hazards.length;
  return [
    element("h2", "", headline),
    data.notices.map((notice) => element("p", "notice", notice)),
    listing("", data.errors, errorView),
    isUnexplained && element("p", "", "The error is in the output of the command that planned."),
    listing("", order.hazards, (hazard) => hazardView(hazard, page)),
    data.later && [element("p", "notice", data.later), element("pre", "", data.atRisk.join("\n"))],
    listing("Waits given up to avoid a cycle", dropped, (bundle) => wait(bundle, page)),
    element("p", "aside", "Choose a step or an arrow to see what waits for what, and why."),
  ];
}

function cardView(card, page) {
  const { steps } = card;
  const [step] = steps;
  const isFolded = steps.length > 1;
  const rows = (title, edges, side) =>
    listing(title, bundles(throughJoins(steps.flatMap(edges), side), page), (bundle) => [
      stepButton(bundle[side], page),
      reason(bundle),
    ]);
  return [
    element("p", "facts", isFolded ? `Wave ${step.wave}` : `Step ${step.id}, wave ${step.wave}`),
    element("h2", "", cardName(card)),
    isJoin(step) &&
      element("p", "", "It changes nothing. All that follows it waits for all that it waits for."),
    step.createFirst &&
      element("p", "", `Create-first: the new object is made first, as ${step.createFirst}.`),
    isFolded && button("action", () => page.reveal(step), "Unfold the instances"),
    !isFolded &&
      step.half && [
        element("h3", "", "The other half of this replacement"),
        stepButton([step.half], page),
      ],
    rows("Waits for", (each) => each.waits, "before") ??
      element("p", "aside", "It waits for nothing."),
    rows("Awaited by", (each) => each.followers, "after"),
    listing("Hazards", [...new Set(steps.flatMap((each) => each.hazards))], (hazard) =>
      hazardView(hazard, page, "h4"),
    ),
  ];
}

function linkView(link, page) {
  if (link.kind === "wait") {
    const edges = throughJoins(link.edges, isJoin(link.to.steps[0]) ? "after" : "before");
    return [
      element("h2", "", edges.length > 1 ? counted(edges.length, "wait") : "Why it waits"),
      listing("", bundles(edges, page), (bundle) => wait(bundle, page)),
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
