/** Mulberry32: the same seed gives the same run everywhere. */
export function makeRandom(seed) {
  let state = seed >>> 0
  function fraction() {
    state = (state + 0x6d2b79f5) >>> 0
    let mixed = Math.imul(state ^ (state >>> 15), state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
  const below = (limit) => Math.floor(fraction() * limit)
  return {
    below,
    chance: (share) => fraction() < share,
    pick: (choices) => choices[below(choices.length)],
    /** From 1 to `most`, with each order of magnitude as likely as any other, and `most` itself quite often. */
    size: (most) => Math.max(1, Math.floor(Math.min(most, most ** (1.15 * fraction())))),
  }
}
