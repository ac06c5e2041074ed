import { type Json, memberOf } from "@countersign/core"
import { objectOf } from "./loose.ts"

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
