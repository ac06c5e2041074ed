import { type Json, memberOf } from "@countersign/core"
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

/** RFC 6901. */
export const stepsOfPointer = (pointer: Json | undefined): Array<string> =>
  textOf(pointer)
    .split("/")
    .slice(1)
    .map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"))

export const pointerTo = (steps: ReadonlyArray<string>): string =>
  steps.map((step) => `/${step.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("")
