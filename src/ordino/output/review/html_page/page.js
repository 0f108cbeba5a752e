// What is shown and selected, and the controls that change it.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const orders = {
  reference: indexed(data.orders.reference, data.verdicts.reference.hazards),
  safe: indexed(data.orders.safe ?? data.orders.reference, data.verdicts.safe.hazards),
};
const isNarrow = matchMedia("(max-width: 800px)");
let unfolded = new Set();
let shown = data.runs;
let layout;
let selection = {};
let tabStop;

const page = {
  cardOf: (step) => layout.cardOf.get(step),

  select(chosen, { replace = false } = {}) {
    selection = chosen;
    refresh();
    if (chosen.card) focusCard(chosen.card);
    if (chosen.hazard) scrollTo(lit().cards[0]);
    // On a phone the panel is below the board, and would change unseen.
    if (isNarrow.matches && Object.values(chosen).some(Boolean)) byId("panel").scrollIntoView();
    writeView(currentView(), { replace });
  },

  reveal(step) {
    if (layout.cardOf.get(step)?.steps.length > 1) {
      unfolded.add(foldKey(step));
      redraw();
    }
    page.select({ card: layout.cardOf.get(step) });
  },

  unfoldModule(module) {
    unfolded.add(moduleKey(module));
    redraw();
    page.select({});
    focusCard(layout.cards.find((card) => card.module === module));
  },
};

function currentView() {
  const { card, link, hazard } = selection;
  const name = (each) => each && stepName(each.steps[0]);
  return {
    order: shown !== data.runs && shown,
    step: name(card),
    hazard: hazard?.key,
    from: name(link?.from),
    to: name(link?.to),
    kind: link?.kind,
    search: byId("search").value,
    unfold: [...unfolded],
  };
}

// What a view names and this plan lacks is ignored, as in a link to the page of another plan.
function restore(view) {
  shown = Object.hasOwn(orders, view.order) ? view.order : data.runs;
  unfolded = new Set(view.unfold);
  byId("search").value = view.search ?? "";
  redraw();
  const { steps, hazards } = orders[shown];
  const cardNamed = (name) => name && layout.cardOf.get(steps.find((s) => stepName(s) === name));
  const [from, to] = [cardNamed(view.from), cardNamed(view.to)];
  return {
    card: cardNamed(view.step),
    hazard: hazards.find((each) => each.key === view.hazard),
    link: from?.links?.find((each) => each.to === to && each.kind === view.kind),
  };
}

function redraw() {
  const order = orders[shown];
  layout = layOut(order, unfolded);
  draw(byId("board"), layout, { ...page, isCyclic: order.cyclic });
  tabStop = layout.cards[0];
  if (tabStop) tabStop.element.tabIndex = 0;
  for (const name of Object.keys(orders)) byId(name).ariaPressed = name === shown;
  const { level, headline } = data.verdicts[shown];
  byId("verdict").firstChild.replaceWith(element("strong", `pill ${level}`, headline));
}

function scrollTo(card) {
  card?.element.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function focusCard(card) {
  tabStop.element.tabIndex = -1;
  tabStop = card;
  card.element.tabIndex = 0;
  card.element.focus({ preventScroll: true });
  scrollTo(card);
}

function matches() {
  const query = byId("search").value;
  return query.trim() ? search(orders[shown].steps, query) : null;
}

// What stays bright. Without `cards`, everything does.
function lit() {
  const { card, link, hazard } = selection;
  if (card || link) {
    const links = card ? card.links : [link];
    return { cards: [card ?? link.to, ...links.flatMap(({ from, to }) => [from, to])], links };
  }
  const steps = hazard ? orders[shown].steps.filter((s) => s.hazards.includes(hazard)) : matches();
  if (!steps) return { links: [] };
  const cards = new Set(steps.map((step) => layout.cardOf.get(step)));
  const links = layout.links.filter(({ from, to }) => cards.has(from) && cards.has(to));
  return { cards: [...cards], links };
}

function details() {
  const { card, link, hazard } = selection;
  if (card || link || hazard) {
    const back = button("plain back", goBack, "← Back");
    if (hazard) return [back, hazardView(hazard, page, "h2")];
    return [back, card ? cardView(card, page) : linkView(link, page)];
  }
  const found = matches();
  if (!found) return overview(data, data.verdicts[shown].headline, orders[shown], page);
  return [
    element("h2", "", `${counted(found.length, "step")} found`),
    listing("", found, (step) => stepButton([step], page)),
  ];
}

function refresh() {
  const { cards, links } = lit();
  const [board, panel] = [byId("board"), byId("panel")];
  for (const old of board.querySelectorAll(".lit")) old.classList.remove("lit", "chosen");
  for (const each of [...(cards ?? []), ...links]) each.element.classList.add("lit");
  (selection.card ?? selection.link)?.element.classList.add("chosen");
  board.classList.toggle("dimmed", cards?.length > 0 || matches() !== null);

  const hadFocus = panel.contains(document.activeElement);
  panel.replaceChildren(element("div", "", details()));
  panel.scrollTop = 0;
  if (hadFocus) panel.focus();
  byId("status").replaceChildren(element("span", "", summary()));
}

function summary() {
  const order = orders[shown];
  if (order.cyclic) return "These steps wait for each other, so there is no order.";
  const count = order.steps.filter((step) => step.action !== "join").length;
  let runs = `${data.engine} will ${shown === data.runs ? "" : "not "}run this order.`;
  if (!data.orders.safe) runs = "Both orders are the same.";
  if (data.failed) runs = "The plan is incomplete.";
  return [
    `${counted(count, "step")} in ${counted(layout.waves, "wave")}. ${runs} `,
    unfolded.size && button("plain", foldAll, "Fold instances"),
  ];
}

function foldAll() {
  const kept = tabStop.steps[0];
  unfolded.clear();
  redraw();
  page.select({});
  focusCard(layout.cardOf.get(kept));
}

function showOrder(order) {
  const hadFocus = byId("board").contains(document.activeElement);
  page.select(restore({ ...currentView(), order }));
  if (hadFocus && tabStop) focusCard(tabStop);
}

function goBack() {
  if (!Object.values(selection).some(Boolean)) byId("search").value = "";
  page.select({});
  tabStop?.element.focus({ preventScroll: true });
}

function switchTheme() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
}

// To the nearest card in a direction, which is the next in its column or in the next column.
function move(across, down) {
  if (!tabStop) return;
  if (document.activeElement !== tabStop.element) return focusCard(tabStop);
  const { column, y } = tabStop;
  const ahead = layout.cards.filter((card) =>
    across
      ? (card.column - column) * across > 0
      : card.column === column && (card.y - y) * down > 0,
  );
  ahead.sort((a, b) => (a.column - b.column) * across || Math.abs(a.y - y) - Math.abs(b.y - y));
  if (ahead.length) focusCard(ahead[0]);
}

const KEYS = {
  "/": () => byId("search").select(),
  o: () => showOrder(shown === "safe" ? "reference" : "safe"),
  t: switchTheme,
  Escape: goBack,
  ArrowLeft: () => move(-1, 0),
  ArrowRight: () => move(1, 0),
  ArrowUp: () => move(0, -1),
  ArrowDown: () => move(0, 1),
};
const SEARCH_KEYS = { Escape: goBack, Enter: () => matches()?.[0] && page.reveal(matches()[0]) };

document.onkeydown = (event) => {
  const act = (event.target === byId("search") ? SEARCH_KEYS : KEYS)[event.key];
  const scrollsPanel = event.key.startsWith("Arrow") && byId("panel").contains(event.target);
  if (!act || scrollsPanel || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
};
byId("search").oninput = () => {
  page.select({}, { replace: readView().search !== null && !readView().step });
  scrollTo(lit().cards?.[0]);
};
byId("theme").onclick = switchTheme;
for (const name of Object.keys(orders)) byId(name).onclick = () => showOrder(name);

window.onpopstate = () => page.select(restore(readView()), { replace: true });
window.onpopstate();
