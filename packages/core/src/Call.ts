import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Caller } from "./Caller.ts"
import type { CatalogUnavailable, InsufficientScope, InvalidChallenge, UnknownTool } from "./errors.ts"
import type { JsonObject } from "./json.ts"
import type { ToolResult } from "./result/Reply.ts"
import type { Listed, Progress, Tool } from "./Tool.ts"

/** The ways in which a client can put something to its person. */
export interface Reach {
  readonly form: boolean
  readonly url: boolean
  /** It shows a question's whole preview, as a terminal does. */
  readonly showsAll?: boolean | undefined
}

/** A call that comes back after a `question` or a `link`. */
export interface Resumed {
  readonly state: string
  /**
   * `accepted` opens a link, and is no yes to a question. `page` asks for the whole preview, and `dismissed` is
   * nobody's word. Absent when no answer came.
   */
  readonly answer?: "yes" | "no" | "accepted" | "page" | "dismissed" | undefined
}

/** The HTTP request that brought a call. */
export interface Carrier {
  /** Ties log lines, audit events and spans together. */
  readonly id?: string
  /** By its name in lower case. */
  header(name: string): string | undefined
  /** Counts memory against its caller until the request ends. False if other requests leave no room for it. */
  readonly hold?: ((bytes: number) => boolean) | undefined
}

export interface Call {
  readonly name: string
  readonly args: JsonObject
  readonly caller: Caller
  /** A tool that the catalog does not hold, such as one of an application's own server. */
  readonly tool?: Tool | undefined
  readonly reach?: Reach | undefined
  /** Set where a call cannot be made again with a confirmation, as for a resource. One that needs it is refused. */
  readonly unconfirmable?: boolean | undefined
  readonly resumed?: Resumed | undefined
  readonly onProgress?: ((progress: Progress) => void) | undefined
  /** What the client sent beside the call, such as its trace context. Only instrumentation reads it. */
  readonly meta?: Readonly<Record<string, unknown>> | undefined
  /** The protocol message that asked for it, likewise. */
  readonly message?: { readonly method: string; readonly id: string | number } | undefined
  readonly carrier?: Carrier | undefined
}

/** Something for the client to put to its person. The client then calls again with the state. */
export type Question =
  | {
      readonly kind: "form"
      /** The gist, in as much as every client shows. */
      readonly message: string
      readonly preview: string
      /** Whether the person can choose to see the whole preview on the page. */
      readonly offersPage: boolean
      readonly state: string
    }
  | { readonly kind: "link"; readonly message: string; readonly url: string; readonly state: string }

export const isQuestion = <A extends object>(value: A | Question): value is Question => "kind" in value

/** A refusal that the protocol answers, with no result. */
export type Rejection = InsufficientScope | InvalidChallenge

export type CallError = UnknownTool | CatalogUnavailable | Rejection

/** They go with each request to the API's own origins, and are no part of what is sealed. */
export type TraceHeaders = Readonly<Record<string, string>>

/** Wraps each call of a known tool, to trace or count it. */
export type Instrument = (
  answer: (trace?: TraceHeaders) => Effect.Effect<ToolResult | Question, Rejection>,
  tool: Listed,
  call: Call,
) => Effect.Effect<ToolResult | Question, Rejection>

export const Instrument: Context.Reference<Instrument> = Context.Reference<Instrument>(
  "countersign/Instrument",
  {
    defaultValue: () => (answer) => answer(),
  },
)
