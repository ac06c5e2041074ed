import type * as Effect from "effect/Effect"
import type { ApiRequest, ApiResponse, Deadline, NoAnswer } from "./ApiClient.ts"
import type { Caller } from "./Caller.ts"
import type { ToolRefused } from "./errors.ts"
import type { Json, JsonObject } from "./json.ts"
import type { Findings } from "./preview/Preview.ts"
import type { Reply } from "./result/Reply.ts"

export const TOOL_EFFECTS = ["read", "create", "update", "transition", "delete"] as const

/** What a call does to the application's state. A write that does not say is `undeclared`. */
export type ToolEffect = (typeof TOOL_EFFECTS)[number] | "undeclared"

export const isDestructive = (effect: ToolEffect): boolean => effect !== "read" && effect !== "create"

export const CONFIRM_SETTINGS = ["auto", "token", "ask", "approval"] as const
export type ConfirmSetting = (typeof CONFIRM_SETTINGS)[number]

/** Alternatives, of which one is enough. Each needs all of its scopes, so `[[]]` admits every caller. */
export type Requirement = ReadonlyArray<ReadonlyArray<string>>

/** What a client is told about a tool. */
export interface Listed {
  readonly name: string
  readonly title?: string | undefined
  /** Without the warning that a write gets when it is published. */
  readonly description: string
  readonly effect: ToolEffect
  readonly idempotent: boolean
  /** JSON Schema 2020-12 of about `budget` characters at most: looser than the real one, never stricter. */
  inputSchema(budget: number): JsonObject
}

/** An API operation, as search, resources and `inspect` see it. */
export interface Endpoint {
  readonly method: string
  readonly path: string
  readonly tags: ReadonlyArray<string>
  readonly deprecated: boolean
  /** The prose that the API wrote, apart from the summary. */
  readonly details: string
  readonly hasDryRun: boolean
  /** Its path with each variable as `{name}`, if a URI alone is enough to read it. */
  readonly address: string | undefined
  /** Turns the text of a URI's path values into arguments of the declared types. */
  argumentsFor(values: Readonly<Record<string, string>>): JsonObject
  /** The words of its parameters and answer, for search. */
  vocabulary(): { readonly inputs: string; readonly outputs: string; readonly settable?: string }
  /** The schema of one dotted part of `input` or `answer`, such as `input.body.spec`. */
  schemaOf(part: string, budget: number): JsonObject | undefined
}

export interface Tool extends Listed {
  /** Other names that call it, such as the operation id. */
  readonly aliases?: ReadonlyArray<string> | undefined
  /** Every requirement must be met. None means that the tool declares none. */
  readonly permissions: ReadonlyArray<Requirement>
  readonly confirm?: ConfirmSetting | undefined
  readonly endpoint?: Endpoint | undefined
  /** Does ahead of time what would make its first call slow. It reaches no API. */
  readonly warmUp?: Effect.Effect<void> | undefined
  /** Validates, then resolves everything that decides what will be sent. Deterministic, and sends nothing. */
  prepare(args: JsonObject, context: PrepareContext): Effect.Effect<PreparedCall, ToolRefused>
}

/** A listed name that stands for whichever tool its arguments name, such as `call_read`. */
export interface Route extends Listed {
  resolve(args: JsonObject): Effect.Effect<{ readonly tool: Tool; readonly args: JsonObject }, ToolRefused>
}

export interface PrepareContext {
  readonly caller: Caller
  /** Prepares another tool for this caller, after the same scope and argument checks. */
  readonly prepare: (name: string, args: JsonObject) => Effect.Effect<PreparedCall, ToolRefused>
}

export interface Progress {
  readonly progress: number
  readonly total?: number
  readonly message?: string
}

/** A tool's only way to the API. */
export interface CallContext extends PrepareContext {
  readonly deadline: Deadline
  /** Refuses a write that this call was not cleared for. */
  readonly send: (request: ApiRequest) => Effect.Effect<ApiResponse, NoAnswer | ToolRefused>
  readonly report: (progress: Progress) => void
}

export interface PreparedCall {
  /** The validated input of a tool that has a handler of its own. It is sealed. */
  readonly input?: Json | undefined
  /** The requests that the call is to send. They are sealed, and no other destructive one is let through. */
  readonly requests: ReadonlyArray<ApiRequest>
  /** Looks at what the call would do. It can only read. A refusal refuses the call. */
  readonly preview?: ((context: CallContext) => Effect.Effect<Findings, ToolRefused>) | undefined
  /** The same call as the API's own dry run, when it declares one. */
  readonly rehearse?: ((context: CallContext) => Effect.Effect<Reply, ToolRefused>) | undefined
  /** Ends by the context's deadline. */
  readonly run: (context: CallContext) => Effect.Effect<Reply, ToolRefused>
}

/** What a tool of ours is when it only reads what every caller may know. */
export const OPEN_READ: Pick<Tool, "effect" | "idempotent" | "permissions"> = {
  effect: "read",
  idempotent: true,
  permissions: [[[]]],
}
