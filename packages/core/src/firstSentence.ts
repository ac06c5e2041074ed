/** The text up to its first line break or full stop. A stop before a small letter, as in "e.g. this", ends nothing. */
export const firstSentence = (text: string): string =>
  text
    .trim()
    .split(/(?<=[.!?])\s+(?!\p{Ll})|\r?\n/u, 1)
    .join()
