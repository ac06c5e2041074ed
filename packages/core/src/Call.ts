import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Caller } from "./Caller.ts"
import type { CatalogUnavailable, InsufficientScope, InvalidChallenge, UnknownTool } from "./errors.ts"
import type { JsonObject } from "./json.ts"
import type { ToolResult } from "./result/Reply.ts"
import type { Listed, Progress } from "./Tool.ts"

/** The ways in which a client can put something to its person. */
export interface Reach {
  readonly form: boolean
  readonly url: boolean
}

/** A call that comes back after a `question` or a `link`. */
export interface Resumed {
  readonly state: string
  /** `accepted` is short of a yes: it opens a link, and declines a question. Absent when no answer came. */
  readonly answer?: "yes" | "accepted" | "no" | undefined
}

/** The HTTP request that brought a call. */
export interface Carrier {
  /** Ties log lines, audit events and spans together. */
  readonly id?: string
  /** By its name in lower case. */
  header(name: string): string | undefined
}

export interface Call {
  readonly name: string
  readonly args: JsonObject
  readonly caller: Caller
  readonly reach?: Reach | undefined
  readonly resumed?: Resumed | undefined
  readonly onProgress?: ((progress: Progress) => void) | undefined
  /** What the client sent beside the call, such as its trace context. Only instrumentation reads it. */
  readonly meta?: Readonly<Record<string, unknown>> | undefined
  /** The protocol message that asked for it, likewise. */
  readonly message?: { readonly method: string; readonly id: string | number } | undefined
  readonly carrier?: Carrier | undefined
}

export type Answer =
  | { readonly kind: "result"; readonly result: ToolResult }
  /** Ask the person yes or no, then call again with the state. */
  | { readonly kind: "question"; readonly message: string; readonly state: string }
  /** Send the person to this page, then call again with the state. */
  | { readonly kind: "link"; readonly message: string; readonly url: string; readonly state: string }

/** A refusal that the protocol answers, with no result. */
export type Rejection = InsufficientScope | InvalidChallenge

export type CallError = UnknownTool | CatalogUnavailable | Rejection

/** They go with each request to the API's own origins, and are no part of what is sealed. */
export type TraceHeaders = Readonly<Record<string, string>>

/** Wraps each call of a known tool, to trace or count it. */
export type Instrument = (
  answer: (trace?: TraceHeaders) => Effect.Effect<Answer, Rejection>,
  tool: Listed,
  call: Call,
) => Effect.Effect<Answer, Rejection>

export const Instrument: Context.Reference<Instrument> = Context.Reference<Instrument>(
  "countersign/Instrument",
  {
    defaultValue: () => (answer) => answer(),
  },
)
