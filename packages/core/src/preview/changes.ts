import { isUtf8 } from "node:buffer"
import { diffArrays } from "diff/lib/diff/array.js"
import { fieldName } from "../arguments.ts"
import { canonicalJson, isList, isObject, type Json, memberOf } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"
import { printInSteps } from "../printInSteps.ts"
import { REDACTED } from "../result/Reply.ts"
import { atOnce, mapInSteps, type Steps } from "../turns.ts"
import type { Location } from "../walk.ts"
import type { Change } from "./Findings.ts"

/** One place at which two values differ. An item that goes has its old index, and any other its new one. */
export interface Difference {
  readonly steps: Location
  readonly before?: Json | undefined
  readonly after?: Json | undefined
}

/** For all the lists, or all the texts, of one comparison. After it they get a coarser answer, which is as true. */
const ALIGNING_MS = 30
/** So few items are aligned whatever the time, so that a busy machine shows an ordinary change alike. */
const ALWAYS_ALIGNED = 100
/** The library prepares its search without a look at the clock. */
const MOST_ALIGNED = 50_000
const CONTEXT_LINES = 2
/** Shorter text is decoded only where its field's name suggests base64, since a word may decode by chance. */
const PLAINLY_BASE64 = 24

/** Items that stay, and then those that go and those that come in their place. */
interface Run {
  same: number
  removed: number
  added: number
}

/** All between the start and the end that they share is taken to go and come. */
function coarseRuns(old: Array<string>, next: Array<string>): Array<Run> {
  const shorter = Math.min(old.length, next.length)
  let [head, tail] = [0, 0]
  while (head < shorter && old[head] === next[head]) head++
  while (head + tail < shorter && old.at(-1 - tail) === next.at(-1 - tail)) tail++
  return [
    { same: head, removed: old.length - head - tail, added: next.length - head - tail },
    { same: tail, removed: 0, added: 0 },
  ]
}

/** What is left of `ALIGNING_MS`. The pauses in between take none of it. */
interface Allowance {
  ms: number
}

function runsBetween(old: Array<string>, next: Array<string>, allowance: Allowance): Array<Run> {
  const [items, began] = [old.length + next.length, performance.now()]
  const timeout = items <= ALWAYS_ALIGNED ? Infinity : allowance.ms
  const parts = timeout > 0 && items <= MOST_ALIGNED && diffArrays(old, next, { timeout })
  allowance.ms -= performance.now() - began
  if (!parts) return coarseRuns(old, next)
  let run: Run = { same: 0, removed: 0, added: 0 }
  const runs = [run]
  for (const { added, removed, count } of parts) {
    if (added) run.added += count
    else if (removed) run.removed += count
    else runs.push((run = { same: count, removed: 0, added: 0 }))
  }
  return runs
}

/** What tells each item from its neighbours: its id or name, or else all that it holds. */
function* keysOfItems(items: ReadonlyArray<Json>): Steps<Array<string>> {
  const keys: Array<string> = []
  for (const item of items) {
    keys.push(yield* printInSteps(memberOf(item, "id") ?? memberOf(item, "name") ?? item, canonicalJson))
    yield
  }
  return keys
}

const keysIn = (value: Json | undefined): ReadonlyArray<string> => (isObject(value) ? keysOf(value) : [])

/** Where `after` differs from `before`. A null counts as absent. With `merges`, a field that `after` lacks stays. */
export function* differences(
  before: Json | undefined,
  after: Json | undefined,
  merges = false,
): Steps<Array<Difference>> {
  const found: Array<Difference> = []
  const allowance = { ms: ALIGNING_MS }

  function* compareItems(old: ReadonlyArray<Json>, next: ReadonlyArray<Json>, steps: Location): Steps<void> {
    const runs = runsBetween(yield* keysOfItems(old), yield* keysOfItems(next), allowance)
    let [from, to] = [0, 0]
    for (const { same, removed, added } of runs) {
      const paired = Math.min(removed, added)
      for (let left = same + paired; left > 0; left--)
        yield* compare(old[from++], next[to], [...steps, to++], false)
      for (let left = removed - paired; left > 0; left--)
        found.push({ steps: [...steps, from], before: old[from++] })
      for (let left = added - paired; left > 0; left--)
        found.push({ steps: [...steps, to], after: next[to++] })
    }
  }

  function* compare(
    old: Json | undefined,
    next: Json | undefined,
    steps: Location,
    keeps: boolean,
  ): Steps<void> {
    yield
    if ((old ?? null) === (next ?? null)) return
    if (isList(old) && isList(next)) return yield* compareItems(old, next, steps)
    const areRecords = isObject(old ?? {}) && isObject(next ?? {})
    if (!areRecords || !((old && next) || (!(keeps && old) && keysIn(old ?? next).length > 0)))
      return void found.push({ steps, before: old, after: next })
    for (const key of new Set([...keysIn(next), ...(keeps ? [] : keysIn(old))]))
      yield* compare(memberOf(old, key), memberOf(next, key), [...steps, key], keeps)
  }

  yield* compare(before, after, [], merges)
  return found
}

const marked = (sign: string, lines: ReadonlyArray<string>): Array<string> =>
  lines.length > 0 ? [sign + lines.join(`\n${sign}`)] : []

function* lineDiff(before: string, after: string, allowance: Allowance): Steps<string> {
  const linesOf = (text: string) => (text === "" ? [] : text.split("\n"))
  const [old, next] = [linesOf(before), linesOf(after)]
  yield
  let [from, to] = [0, 0]
  const hunks = yield* mapInSteps(runsBetween(old, next, allowance), ({ same, removed, added }) => {
    const kept = old.slice(from, from + same)
    const [lead, tail] = [from + to > 0 ? CONTEXT_LINES : 0, removed + added > 0 ? CONTEXT_LINES : 0]
    const context =
      same > lead + tail + 1
        ? [...kept.slice(0, lead), `… ${same - lead - tail} lines stay`, ...kept.slice(same - tail)]
        : kept
    return [
      ...marked(" ", context),
      ...marked("-", old.slice((from += same), (from += removed))),
      ...marked("+", next.slice((to += same), (to += added))),
    ]
  })
  return hunks.flat().join("\n")
}

/** The text that this is the base64 of, if it is. */
function decoded(text: string): string | undefined {
  if (/[^\w+/=\n]/.test(text)) return undefined
  const compact = text.replaceAll("\n", "")
  const bytes = Buffer.from(compact, "base64")
  const plain = bytes.toString("base64") === compact && isUtf8(bytes) ? bytes.toString() : undefined
  return plain === undefined || /[^\P{Cc}\t\r\n]/u.test(plain) ? undefined : plain
}

function* diffOf({ steps, before, after }: Difference, allowance: Allowance): Steps<string | undefined> {
  const [old, next] = [before ?? "", after ?? ""]
  if (typeof old !== "string" || typeof next !== "string" || old === REDACTED || next === REDACTED)
    return undefined
  const mayBeEncoded =
    Math.max(old.length, next.length) >= PLAINLY_BASE64 || /content|data|base64/i.test(steps.join())
  const [plainOld, plainNext] = mayBeEncoded ? [old, next].map(decoded) : []
  if (plainOld !== undefined && plainNext !== undefined && plainOld !== plainNext)
    return ` (decoded from base64)\n${yield* lineDiff(plainOld, plainNext, allowance)}`
  return old !== next && (old.includes("\n") || next.includes("\n"))
    ? yield* lineDiff(old, next, allowance)
    : undefined
}

/** The differences as a person is shown them, with the lines that differ in text of several lines or in base64. */
export function* asChanges(found: ReadonlyArray<Difference>): Steps<Array<Change>> {
  const [changes, allowance] = [new Array<Change>(), { ms: ALIGNING_MS }]
  for (const difference of found) {
    const { steps, before, after } = difference
    const field = steps.length > 0 ? fieldName(steps) : "(the whole value)"
    const diff = yield* diffOf(difference, allowance)
    changes.push({ field, before, after, ...(diff && { diff }) })
    yield
  }
  return changes
}

/**
 * The fields that differ. In a `merge`, a field that `after` leaves out stays as it is and null removes one.
 * In a `replace`, `after` is the whole new value.
 */
export const changesBetween = (before: Json, after: Json, mode: "merge" | "replace"): Array<Change> =>
  atOnce(asChanges(atOnce(differences(before, after, mode === "merge"))))
