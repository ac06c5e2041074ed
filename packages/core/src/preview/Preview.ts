// The one model of what a person is shown. Its texts are bounded, and their only control character is our own
// line break, so a printer has nothing left to guard against but its own format.
import { unescape } from "node:querystring"
import { type ApiRequest, splitQuery } from "../ApiRequest.ts"
import { fieldName } from "../arguments.ts"
import { firstSentence } from "../firstSentence.ts"
import { entriesOf, isList, isObject, type Json, printJson } from "../json.ts"
import { mayFit } from "../result/size.ts"
import type { Step } from "../Tool.ts"
import type { Steps } from "../turns.ts"
import type { Change, Findings } from "./Findings.ts"
import { isTooLargeToCompare, shortenedJson } from "./size.ts"
import { clipped, shortened, UNSEEN_BUT_SENT, visible } from "./visible.ts"

/** A field with its sides printed. A side is absent for a field that is not there. */
export interface ChangeRow {
  readonly field: string
  readonly before?: string | undefined
  readonly after?: string | undefined
  readonly diff?: string | undefined
}

export interface Block {
  readonly heading: string
  readonly text: string
  /** Whether it shows what will be sent. */
  readonly isSent: boolean
}

export interface StepPreview {
  /** Its place among the plan's writes, from 1. */
  readonly number: number
  /** The places in the plan that it stands for, where that is not just its number. */
  readonly positions?: ReadonlyArray<number> | undefined
  readonly tool: string
  readonly action: string
  readonly target?: string | undefined
  /** The fields by which a person knows the target, such as `state: open`. */
  readonly about: ReadonlyArray<string>
  readonly warnings: ReadonlyArray<string>
  /** Plain remarks, such as a price difference or the step that this one depends on. */
  readonly notes: ReadonlyArray<string>
  /** `known`: before and after. `asked`: what is there now and what will be sent. `sent`: only what will be sent. */
  readonly changesAre: "known" | "asked" | "sent"
  readonly changes: ReadonlyArray<ChangeRow>
  readonly changesLeftOut: number
  readonly mayLose: ReadonlyArray<string>
  /** Its method and path, if it is a request. */
  readonly request?: string | undefined
  readonly effect: "reads" | "writes" | "deletes"
  readonly canBeUndone: boolean
  /** Set where that cannot be said before the steps around it have run. */
  readonly isUndoInDoubt?: boolean | undefined
  /** The whole of what was read, and of what will be sent. */
  readonly blocks: ReadonlyArray<Block>
}

export interface Preview {
  /** What the API or the application calls itself. */
  readonly api: string
  readonly caller: string
  /** What holds for the call as a whole. */
  readonly warnings: ReadonlyArray<string>
  /** The tool that was called, unless it only carries a list of steps. */
  readonly call?: StepPreview | undefined
  /** The steps within it, in the order in which they run. */
  readonly steps: ReadonlyArray<StepPreview>
}

/** The most characters of one call: of what will be sent, of each other part, and of one side of a change. */
const ROOM = { sent: 100_000, part: 20_000, cell: 2000 }
/** Up to this many steps each get the whole room. More share it, but keep enough to show an ordinary request. */
const ROOMY_STEPS = 3
const LEAST_SHARE = 0.04
/** What lies deeper is printed on one line, so indentation cannot swell a value much. */
const INDENTED_LEVELS = 8

const INCOMPLETE = "Too large to show whole: a part of it WILL BE SENT although you cannot see it."

function indented(value: Json, level = 0): string {
  if (level === INDENTED_LEVELS || !(isList(value) || isObject(value))) return printJson(value)
  const members = isList(value)
    ? value.map((item) => indented(item, level + 1))
    : entriesOf(value).map(([key, item]) => `${printJson(key)}: ${indented(item, level + 1)}`)
  if (members.length === 0) return printJson(value)
  const [open, close] = isList(value) ? "[]" : "{}"
  const margin = `\n${"  ".repeat(level)}`
  return `${open}${margin}  ${members.join(`,${margin}  `)}${margin}${close}`
}

const visibleLines = (text: string): string => text.split("\n").map(visible).join("\n")

/** Indented if that fits, and else on one line, which shows more of it. */
function printed(value: Json, room: number, hidden?: string): string {
  const pretty = mayFit(value, room) && visibleLines(indented(value))
  return pretty && pretty.length <= room ? pretty : shortenedJson(value, room, hidden)
}

/** One plain word needs no quotes, unless it could be taken for another kind of value. */
const isPlainWord = (value: Json): value is string =>
  typeof value === "string" &&
  /^[a-z][\w./-]{0,60}$/i.test(value) &&
  !/^(true|false|null|absent)$/.test(value)

export const printValue = (value: Json, room: number): string =>
  isPlainWord(value) ? value : shortenedJson(value, room)

/** The fields of a body, for a write whose outcome cannot be compared with anything. */
function leavesOf(value: Json, steps: ReadonlyArray<string> = []): Array<Change> {
  const members = isObject(value) && steps.length < 4 ? entriesOf(value) : []
  if (members.length > 0) return members.flatMap(([key, member]) => leavesOf(member, [...steps, key]))
  return isObject(value) && steps.length === 0
    ? []
    : [{ field: steps.length > 0 ? fieldName(steps) : "body", after: value }]
}

/** A query can change what a write does as much as its body can. */
const queryOf = ({ path }: ApiRequest): Array<Change> =>
  [...new URLSearchParams(splitQuery(path)[1])].map(([name, after]) => ({ field: `?${name}`, after }))

function* rowsOf(changes: ReadonlyArray<Change>, share: number): Steps<Array<ChangeRow>> {
  const cell = Math.max(200, ROOM.cell * share)
  const side = (value: Json | undefined) => (value === undefined ? undefined : printValue(value, cell))
  const rows: Array<ChangeRow> = []
  let left = ROOM.part * Math.max(0.1, share)
  for (const { field, before, after, diff } of changes) {
    if (left <= 0) break
    yield
    const lines = diff?.split("\n")
    const kept = lines?.slice(0, Math.ceil(cell / 10)).map((line) => shortened(line, cell))
    const more =
      lines && kept && lines.length > kept.length ? [`… ${lines.length - kept.length} more lines`] : []
    const row = {
      field: clipped(field, 200),
      before: side(before),
      after: side(after),
      diff: kept?.concat(more).join("\n"),
    }
    rows.push(row)
    left -= JSON.stringify(row).length
  }
  return rows
}

/** What is not known yet stands in a path as it does everywhere else, such as `{step 1: id}`. */
const withLabels = (request: ApiRequest, { isUnknown }: Step): ApiRequest => ({
  ...request,
  path: request.path.replaceAll(/%7Bstep%20.*?%7D/g, (escaped) =>
    isUnknown?.(unescape(escaped)) ? unescape(escaped) : escaped,
  ),
})

function requestText(request: ApiRequest, etag: string | undefined, room: number): string {
  const headers = { ...(request.takesIfMatch && etag && { "if-match": etag }), ...request.headers }
  const head = [
    `${request.method} ${request.origin}${request.path}`,
    ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`),
  ]
  const lines = head.map((line) => shortened(line, Math.floor(room / head.length), UNSEEN_BUT_SENT))
  return [...lines, ...(request.body ? ["", printed(request.body.shown, room, UNSEEN_BUT_SENT)] : [])].join(
    "\n",
  )
}

const actionOf = ({ tool }: Step, { action }: Findings): string =>
  action ?? tool.title ?? (firstSentence(tool.endpoint?.details ?? tool.description) || tool.name)

/** Such as `Delete repository alice/demo`. */
export const headlineOf = ({ action, target }: Pick<StepPreview, "action" | "target">): string =>
  target ? `${action} ${target}` : action

export const namingOf = (step: Step, findings: Findings): Pick<StepPreview, "action" | "target"> => ({
  action: clipped((step.upstream?.name ? `${step.upstream.name}: ` : "") + actionOf(step, findings), 300),
  target: findings.target && clipped(findings.target, 300),
})

export interface Inspected {
  readonly step: Step
  readonly findings: Findings
  readonly canBeUndone: boolean
}

export function* stepPreview(
  { step, findings, canBeUndone }: Inspected,
  number: number,
  stepCount: number,
): Steps<StepPreview> {
  const { tool, input } = step
  const request = step.request && withLabels(step.request, step)
  const { about = {}, current, dryRun, details, etag, warnings = [], mayLose = [] } = findings
  const share = Math.max(LEAST_SHARE, Math.min(1, ROOMY_STEPS / stepCount))
  const [sentRoom, partRoom] = [Math.floor(ROOM.sent * share), Math.floor(ROOM.part * share)]
  const reads = tool.effect === "read" || findings.changesNothing
  const deletes = !reads && (tool.effect === "delete" || request?.method === "DELETE")
  const part = (heading: string, value: Json | undefined) =>
    value === undefined ? [] : [{ heading, text: printed(value, partRoom), isSent: false }]
  const sent = [
    ...(input === undefined
      ? []
      : [{ heading: "Input", text: printed(input, sentRoom, UNSEEN_BUT_SENT), isSent: true }]),
    ...(request
      ? [{ heading: "The exact request", text: requestText(request, etag, sentRoom), isSent: true }]
      : []),
  ]
  yield
  const held = part(deletes ? "What will be deleted" : "What it is now", current)
  yield
  const body = request?.body?.shown ?? input
  const changes = findings.changes ?? [
    ...(request ? queryOf(request) : []),
    ...(body === undefined
      ? []
      : isTooLargeToCompare(body)
        ? [{ field: "body", after: body }]
        : leavesOf(body)),
  ]
  const rows = yield* rowsOf(changes, share)
  const isIncomplete = sent.some(({ text }) => text.includes(UNSEEN_BUT_SENT))
  return {
    ...namingOf(step, findings),
    number,
    tool: tool.name,
    about: entriesOf(about)
      .slice(0, 12)
      .map(([field, value]) => `${clipped(field, 60)}: ${printValue(value, 300)}`),
    warnings: [
      ...[...(step.cautions ?? []), ...warnings].slice(0, 20).map((warning) => shortened(warning, 600)),
      ...(isIncomplete ? [INCOMPLETE] : []),
    ],
    notes: typeof details === "string" ? [shortened(details, partRoom)] : [],
    changesAre: findings.changes ? (findings.isUncertain ? "asked" : "known") : "sent",
    changes: rows,
    changesLeftOut: changes.length - rows.length,
    mayLose: [
      ...mayLose.slice(0, 50).map((field) => clipped(field, 100)),
      ...(mayLose.length > 50 ? [`and ${mayLose.length - 50} more`] : []),
    ],
    request: request && clipped(`${request.method} ${request.path}`, 500),
    effect: reads ? "reads" : deletes ? "deletes" : "writes",
    canBeUndone,
    blocks: [
      ...held,
      ...part("Details", typeof details === "string" ? undefined : details),
      ...sent,
      ...part("The API's dry run answered", dryRun),
    ],
  }
}

export const CHANGE_HEADINGS: Readonly<Record<StepPreview["changesAre"], string>> = {
  known: "What will change",
  asked: "What is there now, and what will be sent",
  sent: "What will be sent",
}

export const NO_CHANGE: Readonly<Record<StepPreview["changesAre"], string | undefined>> = {
  known: "No field will differ from what the API holds now.",
  asked: "Each field that will be sent equals what is there now.",
  sent: undefined,
}

/** What can truthfully be said of taking it back. Nothing for reads. */
export function undoNote({ call, steps }: Preview): string | undefined {
  const writes = (call && steps.length === 0 ? [call] : steps).filter(({ effect }) => effect !== "reads")
  const doubtful = writes.filter(({ isUndoInDoubt }) => isUndoInDoubt).length
  const lasting = writes.filter(({ canBeUndone, isUndoInDoubt }) => !canBeUndone && !isUndoInDoubt).length
  if (writes.length === 0) return undefined
  if (lasting === writes.length) return "Countersign cannot undo this"
  if (lasting === 0)
    return doubtful > 0 ? `${doubtful} of ${writes.length} may not be undoable` : "Can be undone"
  return `${lasting} of ${writes.length} cannot be undone${doubtful > 0 ? `, ${doubtful} more may not` : ""}`
}
