import { entriesOf, type Json, type JsonObject, plainJson, valueAt } from "@countersign/core"
import { isCalled, UNDO_SOURCE } from "../model/curation.ts"
import { objectOf } from "../model/loose.ts"
import type { Operation, UndoRule } from "../model/Operation.ts"
import { withValue } from "../model/paths.ts"
import { stepsOf } from "../model/schema/input.ts"
import type { FieldPath } from "../preview/FieldPath.ts"
import { withoutOptions } from "../preview/Place.ts"
import { type Address, addressOf } from "../preview/routes.ts"
import { holdsMask } from "../preview/Thing.ts"
import type { Write } from "../tool/write.ts"

export const undoerOf = ({ api }: Write, { tool }: UndoRule): Operation | undefined =>
  api.operations.find((operation) => isCalled(operation, tool))

/** The call that a rule's `undo` names, or why there is none. `sources` has `answer` and `before`. */
export function callByRule(write: Write, rule: UndoRule, sources: JsonObject): Address | string {
  const operation = undoerOf(write, rule)
  if (!operation) return `${rule.tool}, which the rule's undo names, is not offered.`
  let args: Json = addressOf(write.api, withoutOptions(write), operation).args
  for (const [argument, given] of entriesOf(rule.arguments ?? {})) {
    const source = typeof given === "string" && UNDO_SOURCE.test(given) ? given : undefined
    const value = source ? valueAt({ ...sources, args: write.args }, source.slice(1).split(".")) : given
    if (value === undefined || holdsMask(value))
      return `The rule's undo needs ${source ?? argument}, which is ${value === undefined ? "missing" : "masked"}.`
    args = withValue(args, stepsOf(argument), value)
  }
  return { operation, args: plainJson(objectOf(args)) }
}

/** The fields whose earlier values the rule's undo sends. */
export const restoredByRule = (rule: UndoRule): Array<FieldPath> =>
  Object.values(rule.arguments ?? {}).flatMap((given) =>
    typeof given === "string" && /^\$before(\.|$)/.test(given) ? [given.split(".").slice(1)] : [],
  )
