import type { ConfirmSetting, Findings, JsonObject, Progress, TOOL_EFFECTS } from "@countersign/core"
import type { InputOf, InputSchema } from "./input.ts"
import type { Outcome } from "./outcome.ts"
import type { ToolApi } from "./ToolApi.ts"
import type { Unit } from "./Unit.ts"

/** What a tool's handler and preview are given beside their input. */
export interface ToolContext<Principal = unknown, Services = never> {
  readonly principal: Principal
  readonly unit: Unit<Services>
  /** Aborts when the time is up, and when the client leaves a read. */
  readonly signal: AbortSignal
  readonly api: ToolApi
  readonly now: () => Date
  /** Tells a client that asked for it how far the call is. */
  readonly progress: (progress: Progress) => void
}

/** A destructive call that a tool of your own declares beforehand. */
export interface PlannedWrite {
  readonly operation: string
  readonly args: JsonObject
}

/** A tool of your own, as `defineTool` takes it. */
export interface ToolDefinition<
  S extends InputSchema | undefined,
  Principal = unknown,
  Services = never,
  Value = unknown,
  Found extends string | Findings = string | Findings,
> {
  /** What the model calls it by. */
  readonly name: string
  /** What a client shows to people. */
  readonly title?: string
  /** Tells the model what it does and when to use it. */
  readonly description: string
  /** The schema of its arguments. Without one it takes none. */
  readonly input?: S
  /** What is published, for an `input` that cannot write its own JSON Schema. */
  readonly jsonSchema?: JsonObject
  /** A tool that declares none is destructive. */
  readonly effect?: (typeof TOOL_EFFECTS)[number]
  /** Tells clients that calling it again with the same input changes nothing more. */
  readonly idempotent?: boolean
  /** Any one is enough. An empty list admits every caller. */
  readonly permissions?: ReadonlyArray<string>
  /** Who must agree before it runs. */
  readonly confirm?: ConfirmSetting
  /** The operations that it always calls. A caller needs their permissions too. */
  readonly calls?: ReadonlyArray<string>
  /** The operations that are only parts of its answer. */
  readonly parts?: ReadonlyArray<string>
  /** Those of its operations that must declare a dry run for it to be listed. */
  readonly dryRuns?: ReadonlyArray<string>
  /** The destructive calls that the handler will make. They are shown and sealed, and no other is let through. */
  readonly writes?: (input: InputOf<S>) => ReadonlyArray<PlannedWrite>
  /** What a destructive call would do. Its unit is always rolled back, and a refusal refuses the call. */
  readonly preview?: (
    input: InputOf<S>,
    context: ToolContext<Principal, Services>,
  ) => Outcome<string | Findings, Services, Found>
  /** Does the work. What it gives is the tool's result. */
  readonly handler: (
    input: InputOf<S>,
    context: ToolContext<Principal, Services>,
  ) => Outcome<unknown, Services, Value>
}
