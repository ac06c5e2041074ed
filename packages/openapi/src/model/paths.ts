import { type Json, type JsonObject, keysOf, memberOf } from "@countersign/core"
import { objectOf, textOf } from "./loose.ts"

/** A copy with the value set, and with any object on the way to it that was missing. */
export function withValue(
  root: Json | undefined,
  [step, ...deeper]: ReadonlyArray<string>,
  value: Json,
): Json {
  return step === undefined
    ? value
    : { ...objectOf(root), [step]: withValue(memberOf(root, step), deeper, value) }
}

/** A key and its value, or no value for a member that is to go. */
export type Member = readonly [string, Json | undefined]

/** A copy with these members in place of its own. */
export function withMembers(object: Json | undefined, changes: ReadonlyArray<Member>): JsonObject {
  const members = new Map(keysOf(objectOf(object)).map((key) => [key, memberOf(object, key)]))
  for (const [key, value] of changes) {
    if (value === undefined) members.delete(key)
    else members.set(key, value)
  }
  return Object.fromEntries(members)
}

/** RFC 6901. */
export const stepsOfPointer = (pointer: Json | undefined): Array<string> =>
  textOf(pointer)
    .split("/")
    .slice(1)
    .map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"))

export const pointerTo = (steps: ReadonlyArray<string>): string =>
  steps.map((step) => `/${step.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("")
