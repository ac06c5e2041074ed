import {
  type CallContext,
  isTooLargeToCompare,
  type Json,
  type JsonObject,
  REDACTED,
  type Reply,
  sampleOf,
  timeLeft,
  type ToolRefused,
  valueAt,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf, textOf } from "../model/loose.ts"
import { withValue } from "../model/paths.ts"
import type { Address } from "./routes.ts"
import { holdsMask, identityOf, idsOf, isSame, thingIn } from "./Thing.ts"

/** A slow read must not keep the question from being asked. */
const READ_MS = 10_000

/** What a read gave, or why it gave nothing. */
export interface Reading {
  readonly value?: Json | undefined
  readonly problem?: string | undefined
  readonly isAbsent?: boolean | undefined
  readonly reply?: Reply | undefined
  /** Of an answer that is too large to compare, enough to name the thing by. */
  readonly sample?: Json | undefined
}

const MANAGED_FIELDS = ["metadata", "managedFields"]

/** Kubernetes names each field again in there, and so can make an object too large to compare. */
const withoutManagedFields = (value: Json | undefined): Json | undefined =>
  valueAt(value, MANAGED_FIELDS) === undefined ? value : withValue(value, MANAGED_FIELDS, REDACTED)

export function readingOf(reply: Reply): Reading {
  const { isError, status, facts } = reply
  if (facts?.incomplete && (status ?? 200) < 300) return { reply, problem: textOf(facts.incomplete) }
  if (isError)
    return { reply, problem: `The API answered ${status}.`, isAbsent: status === 404 || status === 410 }
  const whole = valueOf(reply) ?? undefined
  if (!isTooLargeToCompare(whole)) return { reply, value: whole }
  const value = withoutManagedFields(whole)
  return isTooLargeToCompare(value)
    ? { reply, problem: "It is too large to compare.", sample: sampleOf(value) }
    : { reply, value }
}

export const attempt = (
  { deadline }: Pick<CallContext, "deadline">,
  call: Effect.Effect<Reply, ToolRefused>,
): Effect.Effect<Reading> =>
  call.pipe(
    Effect.match({ onSuccess: readingOf, onFailure: ({ message }): Reading => ({ problem: message }) }),
    Effect.timeoutOrElse({
      duration: Math.min(READ_MS, timeLeft(deadline) / 2),
      orElse: () => Effect.succeed({ problem: "It took too long." }),
    }),
  )

/** Reads as the caller would, so under the same rules and masks. */
export const read = (
  context: CallContext,
  { operation, args }: Address,
  options?: JsonObject,
): Effect.Effect<Reading> =>
  attempt(context, Effect.flatMap(context.prepare(operation.name, { ...args, ...options }), context.run))

const fieldsOf = (answer: Json | undefined) => Object.keys(objectOf(thingIn(answer))).sort()

/**
 * Whether a write's answer is what a new read would give: the same thing in the same form, and changed, which what a
 * DELETE repeats is not. A write may be masked otherwise than a read, so nothing masked counts.
 */
export function standsForRead({ value, reply }: Reading, earlier: Reading): boolean {
  const [thing, known] = [thingIn(value), thingIn(earlier.value)]
  return (
    reply?.status !== 202 &&
    Object.keys(idsOf(thing)).length > 0 &&
    isSame(identityOf(thing), identityOf(known)) &&
    isSame(fieldsOf(value), fieldsOf(earlier.value)) &&
    !isSame(thing, known) &&
    !holdsMask([thing ?? null, known ?? null]) &&
    (reply?.facts?.etag !== undefined || earlier.reply?.facts?.etag === undefined)
  )
}
