// What is kept of a step once it has run: for the history, and for an undo.
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { type CallScope, readContext } from "../CallScope.ts"
import type { Written } from "../job/Draft.ts"
import { entriesOf, isObject, type Json, type JsonObject, memberOf, printJson } from "../json.ts"
import type { Details } from "../ledger/Details.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import { withoutSecrets } from "../masking/secrets.ts"
import { isTooLargeToCompare, sampleOf } from "../preview/size.ts"
import { clipped } from "../preview/visible.ts"
import { valueOf } from "../result/Reply.ts"
import type { Step } from "../Tool.ts"
import { atOnce } from "../turns.ts"
import type { Performed } from "./perform.ts"

/** After a step's own deadline, the time to record its outcome before its entry reads as `unknown`. */
export const RECORDING_MS = 2000
const RECORDING_RETRIES = { schedule: Schedule.exponential(100), times: 5 }
/** A ledger that hangs must not keep the answer back until the client has given up. */
const RECORDING_LIMIT_MS = 8000

/** The model hears what happened even if the ledger cannot. The entry then reads as `unknown`, which is safe. */
export const recording = ({ observers }: CallScope, write: Stored<unknown>): Effect.Effect<void> =>
  write.pipe(
    Effect.retry(RECORDING_RETRIES),
    Effect.timeout(RECORDING_LIMIT_MS),
    Effect.match({ onSuccess: () => {}, onFailure: (error) => observers.onDefect(error, "ledger") }),
  )

const IDENTIFIER = /^(id|iid|uid|uuid|number|name|slug|key)$/

/** A long `key` is more likely a secret than an identifier. */
const isIdentifier = ([field, value]: [string, Json]) =>
  IDENTIFIER.test(field) &&
  (typeof value === "number" || (typeof value === "string" && value.length <= (field === "key" ? 16 : 200)))

function identifiersIn(answer: Json | undefined): JsonObject | undefined {
  const found = [answer, memberOf(answer, "metadata"), memberOf(answer, "data")]
    .map((holder) => (isObject(holder) ? entriesOf(holder).filter(isIdentifier) : []))
    .find(({ length }) => length > 0)
  return found && Object.fromEntries(found)
}

/** A yes to `reveal` is for one answer, and not for whoever reads the history. */
function masked(value: Json): Json {
  const body = { kind: "json", value: structuredClone(value) } as const
  const secrecy = { revealed: [], masked: new Set<string>() }
  return valueOf({ body: atOnce(withoutSecrets(body, secrecy, { quoted: { isEcho: true } })) })
}

/** What the history gains from the answer: what was made, or why it did not succeed. */
export function learnedFrom(
  { tool, request }: Step,
  { reply, outcome, refusal }: Performed,
): Details | undefined {
  const answer = valueOf(reply.whole ?? reply)
  if (outcome.state === "succeeded") {
    // Some APIs answer a PATCH with 201 too.
    const isNew = tool.effect === "create" || (outcome.status === 201 && request?.method !== "PATCH")
    const made = isNew ? identifiersIn(sampleOf(answer)) : undefined
    return made && { made }
  }
  const body = memberOf(answer, "body") ?? answer
  const said = isTooLargeToCompare(body) ? "(too large to keep)" : printJson(masked(body))
  const message = refusal?.message ?? `The API answered ${outcome.status ?? "with an error"}: ${said}`
  return { stopped: { code: refusal ? refusal.code : "api_error", message: clipped(message, 600) } }
}

export const undoShelfOf = (entryId: string): string => `undo ${entryId}`

/** The write has succeeded, so nothing here may fail it. Without a record it is listed as irreversible. */
export function keepForUndo(scope: CallScope, step: Step, id: string, written: Written): Effect.Effect<void> {
  const { safe, settings } = scope.services
  const { remember } = step
  if (!remember || settings.keepUndoMs === 0) return Effect.void
  return Effect.suspend(() => remember(readContext(scope, step), written)).pipe(
    Effect.flatMap((record) =>
      record === undefined
        ? Effect.void
        : recording(scope, safe.keep(undoShelfOf(id), record, settings.keepUndoMs)),
    ),
    Effect.catchDefect((defect) => Effect.sync(() => scope.observers.onDefect(defect, step.tool.name))),
  )
}
