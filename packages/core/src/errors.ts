import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { JsonObject } from "./json.ts"

/** Every `code` that a refusal can have, and what it means. */
export const REFUSAL_CODES = {
  api_error: "A call that a composed tool or a script made was answered with an error",
  bad_credential: "The credential cannot be sent as it is",
  blocked: "The same write is running, or may already have run",
  changed: "The target has changed since the preview, or the same write has run since",
  denied: "A rule forbids the call",
  dry_run_refused: "The API's dry run refused the change",
  insufficient_scope: "The caller's token lacks a permission",
  internal_error: "A defect. The observers are told its cause",
  invalid_arguments: "The arguments do not fit the schema, or cannot be sent",
  invalid_confirmation: "The token is expired, used, or for another call",
  ledger_unavailable: "The ledger cannot be reached",
  masked_value: "A write holds a mask in place of a real value",
  needs_confirmation: "The call must be confirmed, which cannot be done from where it was made",
  no_answer: "The API did not answer",
  no_browser: "The approval page could not be opened",
  no_credential: "No credential could be had",
  no_dry_run: "The operation declares no dry run",
  no_permission_rule: "The tool declares no permission, and the credential is the server's own",
  no_person: "A person must confirm, and none can be reached",
  not_a_read: "A write was given to a tool that only reads",
  not_connected: "The person has not connected their account at this API",
  not_found: "Nothing of the caller's has this id",
  refused: "An application's own tool refused, and gave no code",
  script_failed: "The script threw an error, misused a write's answer or passed a limit",
  shutting_down: "The server is ending",
  stopped: "A plan was stopped between two steps",
  timeout: "The call's time ran out",
  token_exchange_failed: "The issuer gave no token for the API",
  too_many_approvals: "Too many of the caller's calls are waiting for a person",
  too_many_plans: "Too many of the caller's plans are waiting to be applied",
  too_many_scripts: "Too many scripts are running",
  too_much_at_once: "The call's requests take too much memory, alone or beside the calls in flight",
  unanswered: "The question was dismissed, so nobody said yes or no",
  unknown_property: "The GuestCraft profile knows no property with this id",
  unknown_tool: "There is no such tool",
  unshowable_input: "An own tool's schema makes a value that cannot be shown",
  unstable_input: "An own tool's schema fills in a value differently each time",
  unusable_operation: "The document's description of the operation cannot be used",
  unusable_value: "A step needs a field of an earlier answer that is missing, masked or no single value",
  unverified: "The target could not be read again before the write",
  write_not_cleared: "A tool tried a write that was not confirmed",
  wrong_assumption: "A profile's idea of the API does not fit its answer",
} as const

/** Why a call was refused, as its result's `code` says it. */
export type RefusalCode = keyof typeof REFUSAL_CODES

export interface Problem {
  /** Such as `body.lines[0].sku`. */
  readonly field: string
  /** Such as `must be a string`. */
  readonly problem: string
}

/** The call did not do its job, for a reason that the model should read. */
export class ToolRefused extends Data.TaggedError("ToolRefused")<{
  readonly message: string
  /** A stable word for programs and audit events. */
  readonly code?: RefusalCode | undefined
  /** More for the model, beside the message. */
  readonly details?: JsonObject | undefined
  /** Where the rule was written that denied the call. It is for the audit trail, and not for the model. */
  readonly rule?: string | undefined
  /** What the message lists, when the arguments were refused. */
  readonly problems?: ReadonlyArray<Problem> | undefined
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

/** The tools cannot be listed now, such as when their document cannot be read. */
export class CatalogUnavailable extends Data.TaggedError("CatalogUnavailable")<{
  readonly message: string
}> {}

/** The ledger cannot be read or written. */
export class LedgerUnavailable extends Data.TaggedError("LedgerUnavailable")<{ readonly message: string }> {}

/** Any refusal as the model reads it. */
export function asToolRefused(
  error: ToolRefused | InsufficientScope | InvalidChallenge | LedgerUnavailable,
): ToolRefused {
  switch (error._tag) {
    case "ToolRefused":
      return error
    case "InsufficientScope":
      return new ToolRefused({ code: "insufficient_scope", message: error.message })
    case "InvalidChallenge":
      return new ToolRefused({ code: "invalid_confirmation", message: error.message })
    case "LedgerUnavailable":
      return new ToolRefused({
        code: "ledger_unavailable",
        message: `This call sent nothing, because the ledger is unavailable. ${error.message}`,
      })
  }
}

/** Settings that cannot work. The message says what to change. */
export class InvalidSettings extends Data.TaggedError("InvalidSettings")<{ readonly message: string }> {}

export const invalidSettings = (message: string): InvalidSettings => new InvalidSettings({ message })

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

/** Runs code that throws `InvalidSettings`. Anything else that it throws is a defect. */
export const checked = <A>(make: () => A): Effect.Effect<A, InvalidSettings> =>
  Effect.catchDefect(Effect.sync(make), (error) =>
    error instanceof InvalidSettings ? Effect.fail(error) : Effect.die(error),
  )

/** All that the model is told of a defect. */
export const internalError = (): ToolRefused =>
  new ToolRefused({ code: "internal_error", message: "The tool failed unexpectedly." })
