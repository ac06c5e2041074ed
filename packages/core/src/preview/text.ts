import { changeLine, groupLine, groupsOf, planHeadline, stepWarnings } from "./groups.ts"
import {
  type Block,
  CHANGE_HEADINGS,
  headlineOf,
  NO_CHANGE,
  type Preview,
  type StepPreview,
  undoNote,
} from "./Preview.ts"
import { clipped, shortened, UNSEEN_BUT_SENT } from "./visible.ts"

const indent = (line: string) => `  ${line}`

/** As many of the lines as fit, and the count of the rest. */
function within(lines: ReadonlyArray<string>, room: number, what: string, alreadyLeftOut = 0): Array<string> {
  let left = room
  const kept = lines.filter((line, index) => (left -= line.length + 3) >= 0 || index === 0)
  const leftOut = lines.length - kept.length + alreadyLeftOut
  return leftOut > 0 ? [...kept, `[shortened: ${leftOut} more ${what} are not shown]`] : kept
}

function changeLines({ changes, changesAre, changesLeftOut }: StepPreview, room: number): Array<string> {
  // The blocks show what will be sent.
  if (changesAre === "sent") return []
  const lines = changes.flatMap((row) =>
    row.diff === undefined
      ? changeLine(row, changesAre, Math.max(40, Math.floor(room / 20)))
      : [`${row.field}:`, ...row.diff.split("\n").map(indent)],
  )
  const told =
    lines.length > 0 ? within(lines, room, "changes", changesLeftOut) : [NO_CHANGE[changesAre] ?? ""]
  return [`${CHANGE_HEADINGS[changesAre]}:`, ...told.map(indent)]
}

/** A value goes on one line, since indentation costs a model more than it gives. */
function blockLines({ heading, text, isSent }: Block, room: number): Array<string> {
  const lines = text.replace(/\n +(?:("(?:[^"\\]|\\.)*":) )?|\n(?=[}\]]$)/g, "$1").split(/\n+/)
  const cut = (line: string) =>
    shortened(line, Math.floor(isSent ? room / 3 : room / 8), isSent ? UNSEEN_BUT_SENT : undefined)
  return [`${heading}:`, ...lines.map(cut).map(indent)]
}

const stepLines = (step: StepPreview, room: number): Array<string> => [
  ...step.warnings.map((warning) => `Warning: ${warning}`),
  ...(step.about.length > 0 ? [`It has ${step.about.join(", ")}`] : []),
  ...changeLines(step, room / 4),
  ...(step.mayLose.length > 0 ? [`May be lost: ${step.mayLose.join(", ")}`] : []),
  ...step.notes.map((note) => `Note: ${shortened(note, Math.floor(room / 8))}`),
  ...step.blocks.flatMap((block) => blockLines(block, room)),
]

function stepRow(step: StepPreview): string {
  const changes = step.changes.map((row) => changeLine(row, step.changesAre, 40)).join(", ")
  const remarks = [...step.warnings, ...step.notes].map((remark) => ` [${clipped(remark, 160)}]`).join("")
  return `${step.number}. ${step.target ?? step.request ?? step.tool}${changes && ` (${clipped(changes, 300)})`}${remarks}`
}

function planLines(preview: Preview, room: number): Array<string> {
  const groups = groupsOf(preview)
  return [
    ...stepWarnings(preview).map((warning) => `Warning: ${warning}`),
    ...groups.flatMap((group) => [
      `${clipped(groupLine(group), 600)}:`,
      ...within(group.steps.map(stepRow), room / groups.length, "steps").map(indent),
    ]),
  ]
}

/** The preview for a model or a terminal, in about `room` characters. */
export function printPreview(preview: Preview, room: number): string {
  const { api, caller, warnings, call, steps } = preview
  const share = room / (steps.length + 1)
  const parts = call
    ? [
        ...stepLines(call, share),
        ...steps.flatMap((step) => [
          `Step ${step.number}: ${headlineOf(step)}`,
          ...stepLines(step, share).map(indent),
        ]),
      ]
    : planLines(preview, room)
  const undo = undoNote(preview)
  return [
    `Action: ${call ? `${headlineOf(call)} (tool ${call.tool}${api && ` of ${api}`})` : planHeadline(preview)}`,
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...parts,
    `Asked by ${caller}.${undo ? ` ${undo}.` : ""}`,
  ].join("\n")
}
