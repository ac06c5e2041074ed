import { groupedBy } from "../groupedBy.ts"
import { type ChangeRow, headlineOf, type Preview, type StepPreview } from "./Preview.ts"
import { clipped } from "./visible.ts"

/** Steps of one tool that change the same fields. */
export interface Group {
  readonly action: string
  /** For each field, what happens to it, such as `state: open -> closed`. */
  readonly changes: ReadonlyArray<string>
  readonly steps: readonly [StepPreview, ...Array<StepPreview>]
}

const ABSENT = "(absent)"

const alikeIn = <A>(items: ReadonlyArray<A>, keyOf: (item: A) => string) => [
  ...groupedBy(items, keyOf).values(),
]

/** Both sides from just before the place where they part, since cutting both at the start could hide it. */
function sidesOf({ before = ABSENT, after = ABSENT }: ChangeRow, room: number): [string, string] {
  let same = 0
  while (same < before.length && before[same] === after[same]) same++
  const from =
    Math.max(before.length, after.length) > room && same > room / 2 ? same - Math.floor(room / 4) : 0
  const side = (text: string) => clipped(from > 0 ? `…${text.slice(from).toWellFormed()}` : text, room)
  return [side(before), side(after)]
}

/** One change on one line, with each value in at most `room` characters. */
export function changeLine(row: ChangeRow, changesAre: StepPreview["changesAre"], room: number): string {
  if (changesAre === "sent") return `${row.field}: ${clipped(row.after ?? ABSENT, 2 * room)}`
  // The API may fill in a field that is removed, but not a list's item.
  if (changesAre === "asked" && row.after === undefined && row.diff === undefined && !row.field.endsWith("]"))
    return `${row.field}: ${sidesOf(row, room)[0]} -> (absent, or a default)`
  if (row.diff === undefined) return `${row.field}: ${sidesOf(row, room).join(" -> ")}`
  const { diff } = row
  const linesAfter = (sign: string) =>
    diff.split("\n").flatMap((line) => (line.startsWith(sign) ? line.slice(1) : []))
  const [removed, added] = [linesAfter("-"), linesAfter("+")]
  if (removed.length !== 1 || added.length !== 1)
    return `${row.field}: ${removed.length} lines out, ${added.length} in`
  return `${row.field}: line ${sidesOf({ ...row, before: removed[0], after: added[0] }, room).join(" -> ")}`
}

const VALUE_ROOM = 24

const amountOf = (value = "") => Number(/^"?(-?\d+(\.\d+)?)"?$/.exec(value)?.[1])

/** A new amount says little without the old one, so a few are given with theirs. */
function movesOf(rows: ReadonlyArray<ChangeRow | undefined>): string | undefined {
  if (rows.some((row) => Number.isNaN(amountOf(row?.before) + amountOf(row?.after)))) return undefined
  const moves = [...new Set(rows.map((row) => `${row?.before} -> ${row?.after}`))].join(" and ")
  return moves.length <= 2 * VALUE_ROOM ? moves : undefined
}

/** Amounts are given by their range, so that one huge amount shows. */
function spreadOf(values: ReadonlyArray<string>): string {
  const listed = values.join(" or ")
  if (listed.length <= VALUE_ROOM + 4 && !listed.includes("\n")) return listed
  if (values.some((value) => Number.isNaN(amountOf(value)))) return `${values.length} different values`
  const sorted = values.toSorted((a, b) => amountOf(a) - amountOf(b))
  return `from ${sorted[0]} to ${sorted.at(-1)}`
}

function changesOf([first, ...others]: Group["steps"]): Array<string> {
  const lines = first.changes.map((row, index) => {
    const rows = others.map(({ changes }) => changes[index])
    const values = new Set([row, ...rows].map((one) => one?.diff ?? one?.after))
    if (values.size > 1)
      return `${row.field}: ${movesOf([row, ...rows]) ?? spreadOf([...values].map((value) => value ?? ABSENT))}`
    const isSameBefore = row.diff !== undefined || rows.every((one) => one?.before === row.before)
    return changeLine(isSameBefore ? row : { ...row, before: "various" }, first.changesAre, VALUE_ROOM)
  })
  const lost = new Set([first, ...others].flatMap(({ mayLose }) => mayLose))
  const leftOut = Math.max(...[first, ...others].map(({ changesLeftOut }) => changesLeftOut))
  return [
    ...lines,
    ...(leftOut > 0 ? [`${leftOut} more fields`] : []),
    ...(lost.size > 0 ? [`may lose ${[...lost].join(", ")}`] : []),
  ]
}

/** The values that most of the steps share are one group, so that the few that differ stand out as another. */
function byValues(family: Group["steps"]): Array<Group["steps"]> {
  const variants = alikeIn(family, ({ changes }) =>
    JSON.stringify(changes.map(({ after, diff }) => diff ?? after)),
  )
  const usual = variants.find(({ length }) => length > 1 && length >= family.length / 2)
  const isUsual = new Set(usual)
  return usual ? alikeIn(family, (step) => String(isUsual.has(step))) : [family]
}

const gravityOf = ({ steps: [{ effect, canBeUndone }] }: Group): number =>
  effect === "deletes" ? 0 : effect === "writes" && !canBeUndone ? 1 : 2

/** Deletes and what cannot be undone come first, and the rarer before the usual, so one odd step cannot hide. */
export function groupsOf({ steps }: Preview): Array<Group> {
  const families = alikeIn(steps, ({ tool, action, canBeUndone, isUndoInDoubt, changesAre, changes }) =>
    JSON.stringify([tool, action, canBeUndone, isUndoInDoubt, changesAre, changes.map(({ field }) => field)]),
  )
  return families
    .flatMap(byValues)
    .map((members): Group => ({ action: members[0].action, changes: changesOf(members), steps: members }))
    .sort((a, b) => gravityOf(a) - gravityOf(b) || a.steps.length - b.steps.length)
}

export const groupLine = ({ steps, action, changes }: Group): string =>
  `${steps.length} × ${action}${changes.length > 0 ? ` (${changes.join(", ")})` : ""}`

/** Such as `80 writes on Gitea`. */
export const planHeadline = ({ steps, api }: Preview): string =>
  `${steps.length} ${steps.length === 1 ? "write" : "writes"}${api && ` on ${api}`}`

export const titleOf = (preview: Preview): string =>
  preview.call ? headlineOf(preview.call) : planHeadline(preview)

/** The warnings of a plan's steps, with each kind told once. A warning's point ends at its first colon. */
export function stepWarnings({ steps }: Preview): Array<string> {
  const all = steps.flatMap(({ number, warnings }) =>
    warnings.map((text) => ({ number, point: text.split(/:|\.$/, 1).join() })),
  )
  return alikeIn(all, ({ point }) => point).map((alike) => {
    const numbers = alike.map(({ number }) => number)
    const which =
      alike.length > 3
        ? `${alike.length} steps`
        : `${alike.length > 1 ? "Steps" : "Step"} ${numbers.join(", ")}`
    return `${which}: ${alike[0].point}`
  })
}
