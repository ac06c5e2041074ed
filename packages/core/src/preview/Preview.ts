import type { ApiRequest } from "../ApiClient.ts"
import { type Json, printJson } from "../json.ts"

export interface Change {
  readonly field: string
  /** Absent for a field that is not there. */
  readonly before?: Json | undefined
  readonly after?: Json | undefined
}

/** What a tool found out about a call without making it. All of it is shown as data, not as our words. */
export interface Findings {
  /** The call in plain words. The tool's title stands in for it. */
  readonly action?: string | undefined
  /** What will be deleted or acted on. */
  readonly current?: Json | undefined
  readonly changes?: ReadonlyArray<Change> | undefined
  /** What the API's dry run answered. */
  readonly dryRun?: Json | undefined
  /** Anything else, such as a price difference, or why something could not be read. */
  readonly details?: Json | undefined
  /** A strong ETag of what was read. It is sealed, and sent as `If-Match`. */
  readonly etag?: string | undefined
}

export interface Preview extends Findings {
  readonly tool: string
  readonly action: string
  readonly input?: Json | undefined
  readonly requests: ReadonlyArray<ApiRequest>
  /** Our own words, such as that the call may already have run. */
  readonly warnings: ReadonlyArray<string>
}

/** A heading is ours. A line is one line, and whatever in it is not ours is quoted. */
export interface Section {
  readonly heading: string
  readonly lines: ReadonlyArray<string>
}

const INVISIBLE = /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu

/** Spells out line breaks, control characters and direction overrides, so that text cannot pose as anything else. */
export const visible = (text: string): string =>
  text.replace(INVISIBLE, (char) =>
    char
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  )

export const UNSEEN_BUT_SENT = "WILL BE SENT but are not shown"

/** The text made visible, in `room` characters and a note of what is left out. */
export function shortened(text: string, room: number, hidden = "are not shown"): string {
  if (text.length <= room && visible(text) === text) return text
  let shown = ""
  let taken = 0
  for (const char of text) {
    const spelt = visible(char)
    if (shown.length + spelt.length > room) {
      return `${shown} … [shortened: ${text.length - taken} more characters ${hidden}]`
    }
    shown += spelt
    taken += char.length
  }
  return shown
}

export const headersOf = (
  { headers, takesIfMatch }: ApiRequest,
  etag: string | undefined,
): ApiRequest["headers"] => ({
  ...(takesIfMatch && etag && { "if-match": etag }),
  ...headers,
})

export const currentHeading = ({ requests }: Preview): string =>
  requests.some(({ method }) => method === "DELETE") ? "What will be deleted" : "What it is now"

/** The preview in parts, in about `room` characters. */
export function sectionsOf(preview: Preview, room: number): Array<Section> {
  const { action, tool, input, requests, current, changes, dryRun, details, etag, warnings } = preview
  const sentRoom = Math.floor(room / 2 / Math.max(1, requests.length + Number(input !== undefined)))
  const sent = (text: string, share = 1) => shortened(text, Math.floor(sentRoom * share), UNSEEN_BUT_SENT)
  const quoted = (value: Json | undefined, most: number) =>
    value === undefined ? [] : [shortened(printJson(value), Math.floor(most))]
  const side = (value: Json | undefined) => quoted(value, Math.max(40, room / 80))[0] ?? "(absent)"

  const requestLines = (request: ApiRequest) => [
    sent(`${request.method} ${request.origin}${request.path}`, 0.5),
    ...Object.entries(headersOf(request, etag)).map(([name, value]) =>
      sent(`${name}: ${JSON.stringify(value)}`, 0.25),
    ),
    ...(request.body ? [sent(printJson(request.body.shown))] : []),
  ]
  function changeLines(all: ReadonlyArray<Change>): Array<string> {
    if (all.length === 0) return ["No field differs from what the API holds now."]
    const lines: Array<string> = []
    let left = room / 4
    for (const { field, before, after } of all) {
      if (left <= 0) return [...lines, `[shortened: ${all.length - lines.length} more changes are not shown]`]
      const line = `${side(field)}: ${side(before)} -> ${side(after)}`
      lines.push(line)
      left -= line.length
    }
    return lines
  }

  return [
    { heading: "Warning", lines: warnings },
    { heading: "Action", lines: [`${quoted(action, 500).join()} (tool ${tool})`] },
    { heading: "Input", lines: input === undefined ? [] : [sent(printJson(input))] },
    { heading: "Request", lines: requests.flatMap(requestLines) },
    { heading: currentHeading(preview), lines: quoted(current, room / 8) },
    { heading: "Before and after", lines: changes ? changeLines(changes) : [] },
    { heading: "The API's dry run answered", lines: quoted(dryRun, room / 8) },
    { heading: "Details", lines: quoted(details, room / 8) },
  ].filter(({ lines }) => lines.length > 0)
}

export const previewText = (preview: Preview, room: number): string =>
  sectionsOf(preview, room)
    .map(({ heading, lines }) => `${heading}:\n${lines.map((line) => `  ${line}`).join("\n")}`)
    .join("\n")
