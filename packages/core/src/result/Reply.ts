import type { ToolRefused } from "../errors.ts"
import type { Json, JsonObject } from "../json.ts"
import type { Steps } from "../turns.ts"

export interface Attachment {
  readonly bytes: Uint8Array
  readonly mediaType: string
  /** Where it came from, as a path. */
  readonly source: string
}

export type Body =
  | { readonly kind: "empty" }
  /** With `unwrapped`, a value that is no object is answered as its JSON text alone, not as `{data}`. */
  | { readonly kind: "json"; readonly value: Json; readonly unwrapped?: boolean }
  | { readonly kind: "text"; readonly text: string; readonly mediaType?: string | undefined }
  | ({ readonly kind: "binary" } & Attachment)
  /** Our own words, and the same facts for a client that shows only structure. */
  | { readonly kind: "notice"; readonly text: string; readonly fields: JsonObject }

export const REDACTED = "[redacted]"

/** Takes out of a body what the model may not see. */
export type Mask = (body: Body) => Body

/** The mask of a `redact` rule, which can pause. It changes a JSON value in place. */
export type Redaction = (body: Body) => Steps<Body>

export interface Confirmation {
  readonly token: string
  /** Whether a person must decide first, on the page at `url` or at a terminal. */
  readonly awaitsPerson: boolean
  readonly url?: string | undefined
}

/** What a tool answers, before it is fitted to the budget. */
export interface Reply {
  readonly body: Body
  readonly isError?: boolean | undefined
  /** The API's status, when the reply is one answer of the API. */
  readonly status?: number | undefined
  readonly confirmation?: Confirmation | undefined
  /** A result that is in the protocol's form already, and is answered as it is. */
  readonly verbatim?: JsonObject | undefined
  /** What to do about a cut, where `select` is not the way. */
  readonly howToGet?: string | undefined
  /** The reply that `select` made this one of. */
  readonly whole?: Reply | undefined
  /** The expression that did so. */
  readonly select?: string | undefined
  /** What the model needs beside the body. */
  readonly facts?: JsonObject | undefined
}

/** What the model gets. Some clients show only `text` and others only `structured`, so each holds every fact. */
export interface ToolResult {
  readonly text?: string | undefined
  /** Set when `text` is a document of the API's, such as CSV. */
  readonly mediaType?: string | undefined
  /** The facts about a document or an attachment, which cannot hold them itself. */
  readonly note?: string | undefined
  readonly structured?: JsonObject | undefined
  /** `structured` as JSON, where that was printed already. Whoever changes the one must drop the other. */
  readonly structuredJson?: string | undefined
  readonly attachment?: Attachment | undefined
  readonly verbatim?: JsonObject | undefined
  /** Set when the call has not run, and awaits a repeat with this token. */
  readonly confirmation?: Confirmation | undefined
  readonly isError: boolean
}

export const jsonReply = (value: Json): Reply => ({ body: { kind: "json", value } })

export const noticeReply = (text: string, fields: JsonObject, isError = false): Reply => ({
  body: { kind: "notice", text, fields },
  isError,
})

export const refusalReply = ({ message, code = "refused", details }: ToolRefused): Reply =>
  details
    ? { ...jsonReply({ error: message, code, ...details }), isError: true }
    : noticeReply(message, { error: message, code }, true)

/** The body as one JSON value, for a tool that builds on another's reply. */
export function valueOf({ body }: Reply): Json {
  switch (body.kind) {
    case "empty":
      return null
    case "json":
      return body.value
    case "text":
      return body.text
    case "notice":
      return body.fields
    case "binary":
      return { media_type: body.mediaType, bytes: body.bytes.length }
  }
}
