import type * as Effect from "effect/Effect"
import type { ApiRequest, ApiResponse, Deadline, NoAnswer } from "./ApiRequest.ts"
import type { Caller } from "./Caller.ts"
import type { Problem, ToolRefused } from "./errors.ts"
import type { Job, Undoing, Written } from "./job/Draft.ts"
import type { Json, JsonObject } from "./json.ts"
import type { Secrecy } from "./masking/secrets.ts"
import type { Approvers } from "./policy/Approvers.ts"
import type { ConfirmSetting } from "./policy/Level.ts"
import type { Findings } from "./preview/Findings.ts"
import type { Redaction, Reply } from "./result/Reply.ts"
import type { Upstream } from "./Upstream.ts"

export const TOOL_EFFECTS = ["read", "create", "update", "transition", "delete"] as const

/** What a call does to the application's state. A write that does not say is `undeclared`. */
export type ToolEffect = (typeof TOOL_EFFECTS)[number] | "undeclared"

export const isDestructive = (effect: ToolEffect): boolean => effect !== "read" && effect !== "create"

/** Alternatives, of which one is enough. Each needs all of its scopes, so `[[]]` admits every caller. */
export type Requirement = ReadonlyArray<ReadonlyArray<string>>

/** Any one of these scopes is enough, and none at all admits every caller. */
export const anyOneOf = (scopes: ReadonlyArray<string>): Requirement =>
  scopes.length > 0 ? scopes.map((scope) => [scope]) : [[]]

/** What a client is told about a tool. */
export interface Listed {
  readonly name: string
  readonly title?: string | undefined
  /** Without the warning that a write gets when it is published. */
  readonly description: string
  readonly effect: ToolEffect
  readonly idempotent: boolean
  /** What the policy makes of it, for a list to show. The policy itself does not read this. */
  readonly confirmed?: "always" | "sometimes" | "never" | undefined
  /** Whether this call looks for tools that a newer document may have. */
  readonly seeksTools?: ((args: JsonObject) => boolean) | undefined
  /** JSON Schema 2020-12 of about `budget` characters at most: looser than the real one, never stricter. */
  inputSchema(budget: number): JsonObject
}

/** A variable of a path or a URL, such as `{id}`. It captures the name. */
export const PATH_VARIABLE: RegExp = /\{([^{}]+)\}/g

/** An API operation, as search, resources and `inspect` see it. */
export interface Endpoint {
  /** The name of its API, where a server has several. */
  readonly api?: string | undefined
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

/** Something that a model can call: an operation of a document, or a tool of your own. */
export interface Tool extends Listed {
  /** Other names that call it, such as the operation id. */
  readonly aliases?: ReadonlyArray<string> | undefined
  /** Every requirement must be met. None means that the tool declares none. */
  readonly permissions: ReadonlyArray<Requirement>
  /** The level that its author asks for. A rule can replace it. */
  readonly confirm?: ConfirmSetting | undefined
  /** The operations that its handler may run. */
  readonly calls?: ReadonlyArray<Tool> | undefined
  /** Set on a tool of ours, which no rule matches. */
  readonly builtIn?: true | undefined
  readonly endpoint?: Endpoint | undefined
  /** Does ahead of time what would make its first call slow. It reaches no API. */
  readonly warmUp?: Effect.Effect<void> | undefined
  /** Validates, then resolves everything that decides what will be sent. Deterministic, and sends nothing. */
  prepare(args: JsonObject, context: PrepareContext): Effect.Effect<PreparedCall, ToolRefused>
  /** The calls that take a write back, from what its `remember` gave. It can only read. */
  readonly undo?: ((record: Json, context: UndoContext) => Effect.Effect<Undoing, ToolRefused>) | undefined
}

/** A listed name that stands for whichever tool its arguments name, such as `call_read`. */
export interface Route extends Listed {
  resolve(args: JsonObject): Effect.Effect<{ readonly tool: Tool; readonly args: JsonObject }, ToolRefused>
}

export interface PrepareContext {
  readonly caller: Caller
  /** Set for a step that waits for an earlier answer: these problems may go once it is there, and are no refusal. */
  readonly excuses?: ((problem: Problem) => boolean) | undefined
  /** Prepares another tool for this caller, after the same checks of scopes and arguments. */
  readonly prepare: (name: string, args: JsonObject) => Effect.Effect<Step, ToolRefused>
}

/** How far a call has come, for a client that asked to be told. */
export interface Progress {
  readonly progress: number
  readonly total?: number
  readonly message?: string
}

/** A running step's only way to the API. */
export interface CallContext extends PrepareContext {
  readonly deadline: Deadline
  /** A `redact` rule's mask. The tool puts each body through it, before anything else reads it. */
  readonly mask: Redaction | undefined
  /** For `withoutSecrets`, which the tool puts each body through next. */
  readonly secrecy: Secrecy
  /** Sends any read, and the step's own request once. */
  readonly send: (
    request: ApiRequest,
    upstream: Upstream,
  ) => Effect.Effect<ApiResponse, NoAnswer | ToolRefused>
  /** Runs another tool's step, if the policy lets it run or it was confirmed with this one. */
  readonly run: (step: Step) => Effect.Effect<Reply, ToolRefused>
  /** Runs another tool's step as the API's own dry run. */
  readonly rehearse: (step: Step) => Effect.Effect<Reply, ToolRefused>
  readonly report: (progress: Progress) => void
}

export interface UndoContext extends CallContext {
  /**
   * Shared by the writes of one undo, which are taken last first. A tool notes here, by URL, what a thing will hold
   * once the drafts so far have run, and goes by that in place of a read.
   */
  readonly seen: Map<string, Json>
}

/** Given to a `look` that nobody is shown. It may then leave out what only a preview says. */
export interface Check {
  /** What an earlier write to the same resource answered, which may spare the read. */
  readonly answered?: Reply | undefined
}

/** What a tool makes of its arguments. */
export interface PreparedCall {
  /** The arguments as they will be sent, which is how a rule's condition sees them. */
  readonly args: JsonObject
  /** The validated input of a tool that has a handler of its own. It is sealed. */
  readonly input?: Json | undefined
  /** The request of a tool that is one operation, and the API that it goes to. It is sealed. */
  readonly request?: ApiRequest | undefined
  readonly upstream?: Upstream | undefined
  /** The steps that its handler will run. They are judged, shown and sealed with it. */
  readonly steps?: ReadonlyArray<Step> | undefined
  /** Set when `steps` are a list for us to run, and not for its handler. */
  readonly job?: Job | undefined
  /** The least that it needs whatever the rules, as when its arguments lift a safeguard. */
  readonly atLeast?: ConfirmSetting | undefined
  /** Who must approve it whatever the rules are now, since they said so when it was planned. */
  readonly approvers?: ReadonlyArray<Approvers> | undefined
  /** Set when it only names an earlier call that waits for approval, which is answered in its place. */
  readonly resumes?: { readonly tool: Tool; readonly args: JsonObject; readonly token: string } | undefined
  /** What the person must know before all else, such as that a safeguard is lifted. Each begins with its point. */
  readonly cautions?: ReadonlyArray<string> | undefined
  /** The top-level arguments that no schema has checked, so that a rule's condition cannot rely on them. */
  readonly unchecked?: ReadonlyArray<string> | undefined
  /** The hashes of the local files that it sends, which must be the same whenever it is prepared again. */
  readonly fileHashes?: ReadonlyArray<string> | undefined
  /** Set when a tool that writes is called only to ask how something stands. It is run as a read. */
  readonly sendsNothing?: boolean | undefined
  /** Marks the values in `args` that an earlier step's answer has yet to give. */
  readonly isUnknown?: ((value: Json) => boolean) | undefined
  /** The URL of the thing that it acts on, which tells the steps of a plan that bear on each other. */
  readonly resource?: string | undefined
  /** Finds out what the call would act on. It can only read, and a refusal refuses the call. */
  readonly look?: ((context: CallContext, check?: Check) => Effect.Effect<Findings, ToolRefused>) | undefined
  /** Adds what the API's dry run shows. */
  readonly foresee?:
    | ((context: CallContext, found: Findings) => Effect.Effect<Findings, ToolRefused>)
    | undefined
  /** The same call as the API's own dry run, when it declares one. */
  readonly rehearse?: ((context: CallContext) => Effect.Effect<Reply, ToolRefused>) | undefined
  /** What its tool's `undo` will need. It is kept encrypted. The caller waits for it, so it should seldom read. */
  readonly remember?:
    | ((context: CallContext, written: Written) => Effect.Effect<Json | undefined>)
    | undefined
  /** Ends by the context's deadline. */
  readonly run: (context: CallContext) => Effect.Effect<Reply, ToolRefused>
}

/** One tool's prepared call. */
export interface Step extends PreparedCall {
  readonly tool: Tool
}

/** What a tool of ours is when it only reads what every caller may know. */
export const OPEN_READ: Pick<Tool, "effect" | "idempotent" | "permissions" | "builtIn"> = {
  effect: "read",
  idempotent: true,
  permissions: [[[]]],
  builtIn: true,
}
