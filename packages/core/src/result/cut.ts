// What a result that was cut says of the rest, and how to get it.
import type { JsonObject } from "../json.ts"
import type { Loss } from "./fit.ts"
import type { Reply } from "./Reply.ts"
import { sizeOf } from "./size.ts"

const LONGEST_PATH = 120
/** An expression that ends in a slice with no end, of the whole or of one field. */
const GOES_ON_FROM = /^((?:.*[^|]\|)?\s*[\w.]*)\[(\d+):\]\s*$/s

/**
 * The `select` for what follows the first `kept` items or characters at `path`, within what the `given` one gave. A
 * slice of a slice is one slice, or the expression would grow with each call.
 */
export function selectForRest(given: string | undefined, path: string, kept: number): string {
  if (given === undefined) return `${path}[${kept}:]`
  const [, lead = "", from] = (path === "" && GOES_ON_FROM.exec(given)) || []
  const [before, slice] = from
    ? [lead, `[${Number(from) + kept}:]`]
    : [`${given.trim()} | `, `${path}[${kept}:]`]
  return sizeOf(before) > LONGEST_PATH ? `(your select) | ${path}[${kept}:]` : before + slice
}

/** As a slice counts them, for which an emoji is one. */
export const charactersIn = (text: string): number => Array.from(text).length

function describeLoss(loss: Loss, select: string | undefined): string {
  const path =
    loss.path.length > LONGEST_PATH ? `${loss.path.slice(0, LONGEST_PATH).toWellFormed()}…` : loss.path
  if (loss.kind === "field") return path
  const isOne = !/\[\]|\*/.test(path)
  if (loss.kind === "text") {
    const rest = isOne ? `: ${selectForRest(select, path, charactersIn(loss.start))}` : ""
    return `the end of ${path || "the text"}${rest}`
  }
  if (!isOne) return `some ${loss.kind} of ${path}`
  const count = `${loss.of - loss.kept} of the ${loss.of} ${loss.kind} of ${path || "the answer"}`
  return loss.kind === "items" ? `${count}: ${selectForRest(select, path, loss.kept)}` : count
}

export type Advice = Pick<Reply, "select" | "howToGet">

export function cutNotice(
  losses: ReadonlyArray<Loss>,
  room: number,
  { select, howToGet: advice }: Advice,
): JsonObject {
  const isRepeated = ({ path }: Loss) => path.includes("[]")
  const weight = (loss: Loss) => ("kept" in loss && !isRepeated(loss) ? 0 : loss.path.split(".").length)
  const listed: Array<string> = []
  let left = room
  for (const loss of losses.toSorted((a, b) => weight(a) - weight(b))) {
    const line = describeLoss(loss, select)
    left -= sizeOf(line) + 1
    if (left >= 0) listed.push(line)
  }
  if (listed.length < losses.length) listed.push(`and ${losses.length - listed.length} more`)
  const skipsItems = losses.some((loss) => loss.kind === "items" && !isRepeated(loss))
  const howToGet =
    "Call again with `select` (JMESPath over the whole answer) for the parts that you need, or ask for less." +
    (skipsItems ? " A next page starts after the items that were left out." : "")
  return { left_out: listed, how_to_get: advice ?? howToGet }
}
