// What steps and cards are called, and which of them a search finds.

const LONGEST_KEY = 16;
const KEY_HEAD = 4;

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const isJoin = (step) => step.action === "join" && !step.object;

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

function sharedLength(one, other = "") {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

// A long key keeps the part in which it differs from the most similar one:
//   ["production-europe-blue"] and ["production-europe-green"] give ["pr…e-blue"] and ["pr…e-green"]
function shortened(keys) {
  const sorted = [...new Set(keys)].sort();
  return new Map(
    sorted.map((key, at) => {
      if (key.length <= LONGEST_KEY) return [key, key];
      const alike = Math.max(sharedLength(key, sorted[at - 1]), sharedLength(key, sorted[at + 1]));
      const room = LONGEST_KEY - KEY_HEAD - 1;
      const start = Math.min(Math.max(alike - 2, KEY_HEAD), key.length - room);
      const [before, after] = [start > KEY_HEAD, start + room < key.length];
      const middle = key.slice(start, start + room - after);
      return [key, key.slice(0, KEY_HEAD) + (before ? "…" : "") + middle + (after ? "…" : "")];
    }),
  );
}

function shortenKeys(steps) {
  const objects = steps.filter((step) => step.object);
  for (const alike of Map.groupBy(objects, (step) => step.block).values()) {
    const keys = shortened(alike.map((step) => step.key));
    const moduleKeys = shortened(alike.map((step) => step.moduleKeys));
    for (const step of alike) {
      step.shortKey = keys.get(step.key);
      step.shortModuleKeys = moduleKeys.get(step.moduleKeys);
    }
  }
}

// The steps that have all the words, with or without their keys. An exact address comes first.
function search(steps, query) {
  const whole = query.trim().toLowerCase();
  // A folded card's name may be pasted as it stands.
  const words = whole.replace(/ \([\d,]+ instances\)$/, "").split(/\s+/);
  const ranks = [[], [], []];
  for (const step of steps) {
    if (!step.object) continue;
    const [name, block] = [stepName(step).toLowerCase(), step.block.toLowerCase()];
    if (!words.every((word) => name.includes(word) || block.includes(word))) continue;
    const isExact = [name, step.object.toLowerCase()].includes(whole);
    const isBlock = words.includes(block) || step.address.toLowerCase().startsWith(`${whole}[`);
    ranks[isExact ? 0 : isBlock ? 1 : 2].push(step);
  }
  return ranks.flat();
}
