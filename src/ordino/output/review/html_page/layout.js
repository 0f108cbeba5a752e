// Where everything goes: a column for each wave, a lane for each module. Touches no element.

const CARD = { width: 196, height: 48 };
const JOIN_SIZE = 16;
const GUTTER = 60;
const ROW = 64;
const MARGIN = 24;
const LANE_TITLE = 36;
const WAVE_TITLE = 34;
const MOST_UNFOLDED = 60;
const MOST_FLAGGED_UNFOLDED = 8;

const columnLeft = (column) => MARGIN + column * (CARD.width + GUTTER);

// Adds to an order what the page keeps asking: each step's waits, hazards and other half.
function indexed(order, hazards) {
  const named = Map.groupBy(
    hazards.flatMap((hazard) => hazard.addresses.map((address) => ({ address, hazard }))),
    (entry) => entry.address,
  );
  const steps = order.steps.map((step) => {
    const entries = [step.address, step.object, step.block].flatMap((a) => named.get(a) ?? []);
    const own = [...new Set(entries.map((entry) => entry.hazard))];
    return { ...step, waits: [], followers: [], hazards: own };
  });
  shortenKeys(steps);
  const resolve = (edge) => ({ ...edge, before: steps[edge.before], after: steps[edge.after] });
  const edges = order.edges.map(resolve);
  for (const edge of edges) {
    edge.after.waits.push(edge);
    edge.before.followers.push(edge);
  }
  const replaced = steps.filter((step) => step.change === "replace");
  for (const [first, second] of Map.groupBy(replaced, (step) => step.object).values()) {
    if (second) [first.half, second.half] = [second, first];
  }
  // A cycle has no waves, so its loop is laid out from left to right.
  if (order.cyclic) edges.forEach((edge, position) => (edge.before.wave = position + 1));
  return {
    steps: order.cyclic ? edges.map((edge) => edge.before) : steps,
    edges,
    dropped: order.dropped.map(resolve),
    cyclic: order.cyclic,
    hazards,
  };
}

// The same in both orders, so that what was unfolded stays so.
const foldKey = (step) => `${step.action} ${step.block}`;

const moduleKey = (module) => `all of ${module}`;

// A card stands for one step, or in a large order for a block's like instances in one wave.
function cardsOf(order, unfolded) {
  const isLarge = order.steps.length > MOST_UNFOLDED;
  const groups = Map.groupBy(order.steps, (step) =>
    isLarge && step.block && !unfolded.has(foldKey(step)) && !unfolded.has(moduleKey(step.module))
      ? `${foldKey(step)} ${step.wave} ${step.hazards.length > 0}`
      : step,
  );
  return [...groups.values()]
    .flatMap((steps) =>
      steps[0].hazards.length && steps.length <= MOST_FLAGGED_UNFOLDED
        ? steps.map((step) => [step])
        : [steps],
    )
    .map((steps) => ({ steps, isJoin: steps[0].action === "join", links: [] }));
}

// One link for all the edges between two cards, and one for their replacements.
function linksOf(order, cardOf) {
  const links = new Map();
  const link = (kind, before, after) => {
    const [from, to] = [cardOf.get(before), cardOf.get(after)];
    const key = `${kind} ${from.steps[0].id} ${to.steps[0].id}`;
    if (!links.has(key)) {
      links.set(key, { kind, from, to, edges: [] });
      from.links.push(links.get(key));
      to.links.push(links.get(key));
    }
    return links.get(key);
  };
  for (const edge of order.edges) link("wait", edge.before, edge.after).edges.push(edge);
  for (const step of order.steps) {
    if (cardOf.has(step.half) && step.wave < step.half.wave) link("pair", step, step.half);
  }
  return [...links.values()];
}

function layOut(order, unfolded) {
  const cards = cardsOf(order, unfolded);
  const cardOf = new Map(cards.flatMap((card) => card.steps.map((step) => [step, card])));
  const links = linksOf(order, cardOf);
  const awaited = (card) => card.links.filter((link) => link.to === card).map((link) => link.from);
  for (const card of cards) {
    const { module, wave } = card.steps[0];
    card.module = module ?? awaited(card)[0]?.module ?? "";
    // A join sits in the gutter after the wave that it waits for.
    card.column = Math.max(wave - 1, 0) + (card.isJoin ? 0.5 : 0);
  }

  const lanes = [];
  let top = WAVE_TITLE;
  const byModule = Map.groupBy(cards, (card) => card.module);
  for (const module of [...byModule.keys()].sort()) {
    const columns = Map.groupBy(byModule.get(module), (card) => card.column);
    let rows = 0;
    for (const column of [...columns.keys()].sort((a, b) => a - b)) {
      rows = Math.max(rows, stack(columns.get(column), awaited, top + LANE_TITLE));
    }
    const isFolded = byModule.get(module).some((card) => card.steps.length > 1);
    lanes.push({ module, top, height: LANE_TITLE + rows * ROW, isFolded });
    top += lanes.at(-1).height;
  }
  for (const link of links) link.path = route(link);
  const waves = cards.reduce((most, card) => Math.max(most, Math.floor(card.column) + 1), 0);
  cards.sort((a, b) => a.column - b.column || a.y - b.y);
  return { cards, cardOf, links, lanes, waves, width: columnLeft(waves), height: top };
}

// Puts each card of a column level with what it waits for, where there is room. Returns the rows.
function stack(cards, awaited, top) {
  const wished = new Map(
    cards.map((card) => {
      const rows = awaited(card)
        .filter((other) => other.module === card.module && other.row !== undefined)
        .map((other) => other.row);
      return [card, rows.length ? rows.reduce((a, b) => Math.min(a, b)) : 0];
    }),
  );
  let free = 0;
  for (const card of cards.toSorted((a, b) => wished.get(a) - wished.get(b))) {
    card.row = Math.max(free, wished.get(card));
    free = card.row + 1;
    card.width = card.isJoin ? JOIN_SIZE : CARD.width;
    card.height = card.isJoin ? JOIN_SIZE : CARD.height;
    card.x = columnLeft(Math.floor(card.column));
    card.x += card.isJoin ? CARD.width + (GUTTER - JOIN_SIZE) / 2 : 0;
    card.y = top + card.row * ROW + CARD.height / 2;
  }
  return free;
}

// Across a gutter. A long drop goes straight down its middle, clear of the cards on both sides.
function bend(x1, y1, x2, y2) {
  const x = (x1 + x2) / 2;
  if (Math.abs(y2 - y1) < 3 * ROW) return `C${x} ${y1} ${x} ${y2} ${x2} ${y2}`;
  const turn = (Math.sign(y2 - y1) * ROW) / 2;
  return `Q${x} ${y1} ${x} ${y1 + turn}V${y2 - turn}Q${x} ${y2} ${x2} ${y2}`;
}

// A link that skips a wave runs between two rows, so that it never seems to touch a card.
function route({ kind, from, to }) {
  const shift = kind === "pair" ? 13 : 0;
  const [x1, y1, x2, y2] = [from.x + from.width, from.y + shift, to.x, to.y + shift];
  const span = Math.ceil(to.column) - Math.floor(from.column);
  if (span === 1) return `M${x1} ${y1}${bend(x1, y1, x2, y2)}`;
  const y = to.y + (from.y < to.y ? -ROW / 2 : ROW / 2) + (kind === "pair" ? 3 : 0);
  if (span < 1) {
    const turn = GUTTER / 2;
    return `M${x1} ${y1}C${x1 + turn} ${y1} ${x1 + turn} ${y} ${x1} ${y}H${x2}
      C${x2 - turn} ${y} ${x2 - turn} ${y2} ${x2} ${y2}`;
  }
  const enter = columnLeft(Math.floor(from.column) + 1);
  const leave = columnLeft(Math.ceil(to.column)) - GUTTER;
  return `M${x1} ${y1}${bend(x1, y1, enter, y)}H${leave}${bend(leave, y, x2, y2)}`;
}
