import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { JsonObject } from "./json.ts"

/** The call did not do its job, for a reason that the model should read. */
export class ToolRefused extends Data.TaggedError("ToolRefused")<{
  readonly message: string
  /** A stable word for programs and audit events. */
  readonly code?: string
  /** More for the model, beside the message. */
  readonly details?: JsonObject
}> {}

export class UnknownTool extends Data.TaggedError("UnknownTool")<{ readonly message: string }> {}

/** A `requestState` that is forged, expired, or for another caller or call. */
export class InvalidChallenge extends Data.TaggedError("InvalidChallenge")<{ readonly message: string }> {}

export class InsufficientScope extends Data.TaggedError("InsufficientScope")<{
  /** What to ask the issuer for. */
  readonly scopes: ReadonlyArray<string>
}> {
  override get message(): string {
    return `The caller's token lacks a permission that this call needs: ${this.scopes.join(" ")}.`
  }
}

export class CatalogUnavailable extends Data.TaggedError("CatalogUnavailable")<{
  readonly message: string
}> {}

export class LedgerUnavailable extends Data.TaggedError("LedgerUnavailable")<{ readonly message: string }> {}

/** Settings that cannot work. The message says what to change. */
export class InvalidSettings extends Data.TaggedError("InvalidSettings")<{ readonly message: string }> {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

/** Runs code that throws `InvalidSettings`. Anything else that it throws is a defect. */
export const checked = <A>(make: () => A): Effect.Effect<A, InvalidSettings> =>
  Effect.catchDefect(Effect.sync(make), (error) =>
    error instanceof InvalidSettings ? Effect.fail(error) : Effect.die(error),
  )

/** All that the model is told of a defect. */
export const internalError = (): ToolRefused =>
  new ToolRefused({ code: "internal_error", message: "The tool failed unexpectedly." })
