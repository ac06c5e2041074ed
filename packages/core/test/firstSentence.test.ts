import { expect, it } from "vitest"
import { firstSentence } from "../src/firstSentence.ts"

it.each([
  ["Cancels an order. It cannot be undone.", "Cancels an order."],
  ["  Lists rooms\r\nBy floor.", "Lists rooms"],
  ["Finds a guest, e.g. by name. Slow.", "Finds a guest, e.g. by name."],
  ["Needs v1.2 or later", "Needs v1.2 or later"],
  ["", ""],
])("the first sentence of %j is %j", (text, sentence) => expect(firstSentence(text)).toBe(sentence))
