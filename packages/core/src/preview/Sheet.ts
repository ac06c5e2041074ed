import { entriesOf, isList, isObject, type Json, printJson } from "../json.ts"
import { currentHeading, headersOf, type Preview, shortened, UNSEEN_BUT_SENT, visible } from "./Preview.ts"

/** The most characters of what will be sent, and of each other part. */
const SENT_ROOM = 100_000
const PART_ROOM = 20_000
const CELL_ROOM = 2000
/** What lies deeper is printed on one line, so indentation cannot swell a value much. */
const INDENTED_LEVELS = 8

const INCOMPLETE =
  "This call is too large to show whole. What is marked as shortened below WILL BE SENT although you cannot see it."

/** A preview laid out for a page. Its texts are bounded, and their only control character is our own line break. */
export interface Sheet {
  readonly action: string
  readonly warnings: ReadonlyArray<string>
  /** Absent when there is nothing to compare. A side is absent for a field that is not there. */
  readonly changes?:
    | ReadonlyArray<{
        readonly field: string
        readonly before?: string | undefined
        readonly after?: string | undefined
      }>
    | undefined
  readonly changesLeftOut: number
  readonly blocks: ReadonlyArray<{ readonly heading: string; readonly text: string }>
}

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

/** Indented if that fits, and else on one line, which shows more of it. */
function printed(value: Json, room: number, hidden?: string): string {
  const compact = printJson(value)
  const pretty = compact.length <= room && indented(value).split("\n").map(visible).join("\n")
  return pretty && pretty.length <= room ? pretty : shortened(compact, room, hidden)
}

export function sheetOf(preview: Preview): Sheet {
  const { action, input, requests, current, changes, dryRun, details, etag, warnings } = preview
  const share = Math.floor(SENT_ROOM / Math.max(1, requests.length + Number(input !== undefined)))
  const shown = (value: Json | undefined, room: number, hidden?: string) =>
    value === undefined ? undefined : printed(value, room, hidden)

  const sentInput = shown(input, share, UNSEEN_BUT_SENT)
  const sentRequests = requests.map((request) => {
    const headers = Object.entries(headersOf(request, etag)).map(([name, value]) => `${name}: ${value}`)
    const head = [`${request.method} ${request.origin}${request.path}`, ...headers]
    const lines = head.map((line) => shortened(line, share / head.length, UNSEEN_BUT_SENT))
    const body = shown(request.body?.shown, share, UNSEEN_BUT_SENT)
    return [...lines, ...(body ? ["", body] : [])].join("\n")
  })
  const incomplete = [sentInput, ...sentRequests].some((text) => text?.includes(UNSEEN_BUT_SENT))

  const rows = []
  let left = PART_ROOM
  for (const { field, before, after } of changes ?? []) {
    if (left <= 0) break
    const row = {
      field: shortened(field, CELL_ROOM),
      before: shown(before, CELL_ROOM),
      after: shown(after, CELL_ROOM),
    }
    rows.push(row)
    left -= JSON.stringify(row).length
  }

  return {
    action: shortened(action, 500),
    warnings: incomplete ? [...warnings, INCOMPLETE] : warnings,
    changes: changes && rows,
    changesLeftOut: (changes?.length ?? 0) - rows.length,
    blocks: [
      { heading: currentHeading(preview), text: shown(current, PART_ROOM) },
      { heading: "Details", text: shown(details, PART_ROOM) },
      { heading: "Input", text: sentInput },
      ...sentRequests.map((text, index) => ({
        heading: requests.length > 1 ? `Request ${index + 1} of ${requests.length}` : "The exact request",
        text,
      })),
      { heading: "The API's dry run answered", text: shown(dryRun, PART_ROOM) },
    ].flatMap(({ heading, text }) => (text ? [{ heading, text }] : [])),
  }
}
