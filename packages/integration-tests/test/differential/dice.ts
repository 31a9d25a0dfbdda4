/** A small number that depends on all of a text. */
export function hashOf(text) {
  let hash = 7;
  for (let at = 0; at < text.length; at++) {
    hash = Math.imul(hash ^ text.charCodeAt(at), 0x2c1b3c6d);
    hash ^= hash >>> 15;
  }
  return hash >>> 1;
}

/** Random choices that the seed alone decides. */
export function diceFor(seed) {
  let rolls = 0;
  const below = (limit) => hashOf(`${rolls++}/${seed}/`) % limit;
  const chance = (percent) => below(100) < percent;
  const pick = (items) => items[below(items.length)];
  const some = (items, percent) => items.filter(() => chance(percent));
  /** One of the keys, each as likely as its value says. */
  const weighted = (weights) =>
    pick(Object.entries(weights).flatMap(([key, weight]) => Array(Number(weight)).fill(key)));
  return { below, chance, pick, some, weighted };
}
