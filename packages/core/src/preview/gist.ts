// What every client shows of a question whole is four lines of 74 columns.
import { changeLine, groupLine, groupsOf, planHeadline, stepWarnings } from "./groups.ts"
import { headlineOf, NO_CHANGE, type Preview, type StepPreview, undoNote } from "./Preview.ts"
import { clipped } from "./visible.ts"

const LINES = 4
const COLUMNS = 74

export interface Gist {
  readonly text: string
  /** Whether a person could decide from it: it shows each kind of write, and every warning. */
  readonly isEnough: boolean
}

const WIDE =
  /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\u3000-\u303f\uff01-\uff60]/gu

const widthOf = (text: string): number => text.replace(WIDE, "..").length

function fitted(text: string, columns = COLUMNS): string {
  let room = columns
  while (widthOf(clipped(text, room)) > columns) room--
  return clipped(text, room)
}

/** The text on as many lines as it needs. A line ends at a space where there is one. */
function wrapped(text: string): Array<string> {
  const lines: Array<string> = []
  for (let rest = text; rest !== "" && lines.length <= LINES;) {
    let end = Math.min(rest.length, COLUMNS)
    while (widthOf(rest.slice(0, end)) > COLUMNS || !rest.slice(0, end).isWellFormed()) end--
    const space = end < rest.length ? rest.lastIndexOf(" ", end) : end
    if (space > end / 2) end = space
    lines.push(rest.slice(0, end))
    rest = rest.slice(end).trimStart()
  }
  return lines
}

/** As many of the items as fit on so many lines, and then the count of the rest. */
function packed(
  items: ReadonlyArray<string>,
  lineCount: number,
  alreadyLeftOut = 0,
  lead = "",
): Array<string> {
  const linesOf = (count: number) => {
    const leftOut = items.length - count + alreadyLeftOut
    const lines: Array<string> = []
    for (const item of [...items.slice(0, count), ...(leftOut > 0 ? [`+${leftOut} more`] : [])]) {
      const joined = `${lines.at(-1)}, ${item}`
      if (lines.length > 0 && widthOf(joined) <= COLUMNS) lines[lines.length - 1] = joined
      else lines.push(fitted(lines.length === 0 ? lead + item : item, leftOut > 0 ? COLUMNS - 12 : COLUMNS))
    }
    return lines
  }
  let count = Math.min(items.length, lineCount * 20)
  while (count > 0 && linesOf(count).length > lineCount) count--
  return lineCount > 0 ? linesOf(count) : []
}

/** The target is never cut to make room for the action. */
function headlineLines({ action, target }: StepPreview): Array<string> {
  if (!target) return [fitted(action)]
  return wrapped(headlineOf({ action: fitted(action, Math.max(30, COLUMNS - 1 - widthOf(target))), target }))
}

function warningLines(warnings: ReadonlyArray<string>, lineCount: number): Array<string> {
  if (warnings.length <= lineCount) return warnings.map((warning) => fitted(`! ${warning}`))
  return wrapped(`! ${warnings.map((warning) => warning.split(":", 1).join()).join("; ")}`)
}

function callGist(preview: Preview, call: StepPreview): Gist {
  const { api, warnings: general, steps } = preview
  const head = headlineLines(call)
  const warnings = [...general, ...call.warnings, ...stepWarnings(preview)]
  // A tool with no preview of its own is known by the requests that it will send.
  const isKnownBySteps = call.changesAre === "sent" && steps.length > 0
  const groups = steps.length > 1 || isKnownBySteps ? groupsOf(preview).map(groupLine) : []
  const lead = [...head, ...warningLines(warnings, LINES - head.length - 1)]

  const room = call.changes.length === 1 ? 30 : 22
  const changes = call.changes.map((row) => changeLine(row, call.changesAre, room))
  const unchanged = changes.length === 0 ? NO_CHANGE[call.changesAre] : undefined
  const lost = call.mayLose.length > 0 ? [`MAY LOSE ${call.mayLose.join(", ")}`] : []
  const matters = [
    ...groups,
    ...changes.slice(0, 1),
    ...lost,
    ...call.notes.map((note) => note.replace(/\.$/, "")),
    ...changes.slice(1),
    ...(unchanged ? [unchanged] : []),
  ]
  const left = LINES - lead.length
  const what = packed(
    matters,
    left,
    call.changesLeftOut,
    call.changesAre === "sent" && changes.length > 0 && groups.length === 0 ? "Sends " : "",
  )
  const about = packed(call.about, Math.max(0, Math.min(2, left - what.length - 1)), 0, "It has ")
  const where = [api, call.request ?? call.tool].filter(Boolean).join(": ")
  const undo = undoNote(preview)
  const footer = undo ? `${fitted(where, COLUMNS - undo.length - 3)} (${undo})` : fitted(where)
  const lines = [...lead, ...what, ...about, footer].slice(0, LINES)
  const showsGroups = groups.every((group) => what.some((line) => line.includes(group.slice(0, 40))))
  return {
    text: lines.join("\n"),
    isEnough: head.length <= 2 && left >= Math.min(1, matters.length) && showsGroups,
  }
}

/** The end of a long path says what the field is, and leaves room for the targets. */
const withShortPath = (change: string): string => change.replace(/^[^\s:]{20,}?\.(?=[^\s:]{12,26}: )/, "…")

/** The targets without the place that they all share, as in `#4 in a/b` or `default/web`, and what leads to them. */
function placed(targets: ReadonlyArray<string>): { lead: string; names: ReadonlyArray<string> } {
  const [first = ""] = targets
  const [inner, outer] = [/^.+ in (\S+)$/.exec(first)?.[1], /^(\S+)\/\S+$/.exec(first)?.[1]]
  if (targets.length > 1 && inner && targets.every((one) => one.endsWith(` in ${inner}`)))
    return { lead: `In ${inner}: `, names: targets.map((one) => one.slice(0, -` in ${inner}`.length)) }
  if (targets.length > 1 && outer && targets.every((one) => one.startsWith(`${outer}/`)))
    return { lead: `In ${outer}: `, names: targets.map((one) => one.slice(outer.length + 1)) }
  return { lead: "On ", names: targets }
}

function planGist(preview: Preview): Gist {
  const groups = groupsOf(preview)
  const warnings = [
    ...preview.warnings.map((warning) => warning.split(":", 1).join()),
    ...stepWarnings(preview),
  ]
  const warned = warnings.length > 0 ? wrapped(`! ${warnings.join("; ")}`) : []
  const headline = `${fitted(planHeadline(preview), 40)}:`
  // What is only sent may be counted. What is known to change must be shown.
  const texts = groups.map(({ changes, ...group }) => {
    const isCounted = group.steps[0].changesAre === "sent" && changes.length > 2
    const shown = isCounted ? [...changes.slice(0, 1), `+${changes.length - 1} fields`] : changes
    return groupLine({ ...group, action: fitted(group.action, 50), changes: shown.map(withShortPath) })
  })
  const apart = [headline, ...texts.flatMap(wrapped)]
  const together = wrapped(`${headline} ${texts.join(", ")}`)
  const needed = [...(apart.length + warned.length < LINES ? apart : together), ...warned]
  const targets = [...new Set(groups.flatMap(({ steps }) => steps.flatMap(({ target }) => target ?? [])))]
  const undo = undoNote(preview) ?? ""
  const { lead, names } = placed(targets)
  const where = lead.charAt(0).toLowerCase() + lead.slice(1)
  const room = Math.max(0, LINES - needed.length)
  const lines = [...needed, ...(targets.length > 0 ? packed(names, room, 0, `${undo}. ${lead}`) : [undo])]
  // With no line left, the targets go where the last one has room, or are at least counted.
  const tails = [
    where + names.join(", "),
    `${where}${names[0]}, +${targets.length - 1} more`,
    `+${targets.length} targets`,
  ]
  const tail = tails.find((one) => widthOf(`${needed.at(-1)} ${one}`) <= COLUMNS)
  if (room === 0 && targets.length > 0 && tail) lines[needed.length - 1] += ` ${tail}`
  return { text: lines.slice(0, LINES).join("\n"), isEnough: needed.length <= LINES }
}

export const gistOf = (preview: Preview): Gist =>
  preview.call ? callGist(preview, preview.call) : planGist(preview)
