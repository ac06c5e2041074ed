// What must still be so when a write is sent. Nothing in it may move by itself, or the write could never be made.
import { hash } from "node:crypto"
import {
  entriesOf,
  fieldName,
  filterInSteps,
  identifyingFields,
  isList,
  isObject,
  type Json,
  type JsonObject,
  mapInSteps,
  memberOf,
  type Steps,
  valueAt,
} from "@countersign/core"
import { objectOf } from "../model/loose.ts"
import type { Write } from "../tool/write.ts"
import { type Edit, isKept } from "./Edit.ts"
import { outermost, valuesAlong } from "./FieldPath.ts"
import { nameOf } from "./naming.ts"
import { identityOf, idsOf, keeping, movesByItself, stateOf, snakeNameOf } from "./Thing.ts"

const MOMENT = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/
/** A moment that somebody chose. */
const APPOINTMENT = /(^|_)(due|deadline|starts?|ends?|scheduled|check_in|check_out|signed)(_|$)/
const COUNTER =
  /(^|_)(count|counter|comments|size|version|revision|rev|seq|ms|seconds|ttl|time|at)$|^(num|open|closed)_/
const AMOUNT =
  /(^|_)(amount|price|total|balance|cost|paid|quantity|qty|replicas|adults|children|priority|id)(_|$)/

const isSteady = (name: string, value: Json): boolean =>
  !movesByItself(name, value) &&
  !(typeof value === "number" && COUNTER.test(snakeNameOf(name))) &&
  // A link may be signed anew for each answer.
  !(typeof value === "string" && /^https?:.*[?&](x-amz-|sig|token|expires)/i.test(value)) &&
  !(typeof value === "string" && MOMENT.test(value) && !APPOINTMENT.test(snakeNameOf(name)))

/** A thing that another embeds has a life of its own, so only which one it is counts. */
const asReference = (value: Json): Json =>
  isObject(value) && Object.keys(idsOf(value)).length > 0 ? idsOf(value) : value

/** What a thing holds, without its clocks and counters and what Kubernetes observes of it. */
export function* contentOf(thing: Json | undefined): Steps<JsonObject> {
  const { metadata, ...fields } = objectOf(thing)
  const own = yield* mapInSteps(
    entriesOf(fields).filter(([name, value]) => !(name === "status" && isObject(value))),
    ([name, value]) => [name, name === "data" || name === "spec" ? value : asReference(value)],
  )
  return objectOf(yield* keeping({ ...Object.fromEntries(own), metadata }, isSteady))
}

/** Any other number may be a gauge or a counter under a name that we do not know. */
const withoutGauges = (value: Json): Steps<Json> =>
  keeping(value, (name, member) => typeof member !== "number" || AMOUNT.test(snakeNameOf(name)))

/** Which thing it is, what it is called, and where it stands. */
export const factsOfThing = (thing: Json | undefined): JsonObject => ({
  ...stateOf(thing),
  ...identifyingFields(thing),
  ...identityOf(thing),
})

export function* factsOfDeleted(thing: Json | undefined): Steps<JsonObject> {
  if (!isObject(thing)) return { value: yield* withoutGauges(yield* keeping(thing ?? null, isSteady)) }
  return { ...factsOfThing(thing), ...objectOf(yield* withoutGauges(yield* contentOf(thing))) }
}

/** A digest of which things a collection holds, in whatever order they come. */
export function membersDigest(): { add(item: Json): void; text(): string } {
  let sum = 0n
  return {
    add(item) {
      const identity = JSON.stringify(isObject(item) ? [nameOf(item), factsOfThing(item)] : item)
      sum += BigInt(`0x${hash("sha256", identity).slice(0, 32)}`)
    },
    text: () => sum.toString(36),
  }
}

/** What is held now in each field that an edit sends, and in each that it may empty. */
export function* factsOfEdit(write: Write, edit: Edit): Steps<JsonObject> {
  const { base, sent, omitted, meaning } = edit
  const nameAt = (steps: ReadonlyArray<string>) => (steps.length > 0 ? fieldName(steps) : "value")
  // A PUT repeats all that it read, the clocks too. A patch names only what it means.
  const isRepeated = (steps: ReadonlyArray<string>) =>
    /^(replace|whole)$/.test(meaning) &&
    valuesAlong(base, steps)
      .slice(1)
      .some((value, at) => movesByItself(steps[at] ?? "", value))
  const meant = yield* filterInSteps(sent, (steps) => !isKept(write, edit, steps) && !isRepeated(steps))
  // Things with an id of their own also have clocks of their own, under any name.
  const steady = (value: Json): Steps<Json> =>
    keeping(
      value,
      isList(value) && memberOf(value[0], "id") !== undefined
        ? isSteady
        : (name, member) => !movesByItself(name, member),
    )
  const [facts, outer] = [new Array<[string, Json]>(), new Set(outermost(meant))]
  for (const steps of meant) {
    const held = valueAt(base, steps) ?? null
    // A list or an object within another is in that one's fact. A scalar may have been left out of it as a counter.
    if (outer.has(steps) || !(isList(held) || isObject(held)))
      facts.push([nameAt(steps), yield* steady(held)])
  }
  for (const steps of omitted) {
    const held = yield* keeping({ [nameAt(steps)]: valueAt(base, steps) }, isSteady)
    facts.push(...entriesOf(objectOf(yield* withoutGauges(held))))
  }
  return Object.fromEntries(facts)
}
