import {
  inShare,
  inSlices,
  type JsonObject,
  lazily,
  outweighs,
  parseInSteps,
  parseJson,
  printInSteps,
  type Steps,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf } from "../model/loose.ts"
import type { Converted, Converter } from "../model/schema/Converter.ts"
import type { Validate } from "../model/schema/validate.ts"
import { type Expected, validateWith } from "./Task.ts"

type Verdict = ReturnType<Validate>

/** Arguments with more values than this may take long enough to check that other callers would notice. */
const MOST_VALUES_HERE = 2000

/** A long text counts as many values, and as more still if it may be JSON that is to be read. */
const weightOf = (text: string): number => 1 + (text.length >> (/^\s*[[{]/.test(text) ? 2 : 8))

function* definitionsOf(converter: Converter, root: Converted): Steps<Map<string, Converted>> {
  const [names, definitions] = [new Set(root.refs), new Map<string, Converted>()]
  for (const name of names) {
    const definition = converter.definition(name)
    definitions.set(name, definition)
    for (const next of definition.refs) names.add(next)
    yield
  }
  return definitions
}

/** Checks ordinary arguments at once, and large ones on another thread, with a deadline. */
export function validatorOf(
  converter: Converter,
  expected: Expected,
): (args: JsonObject) => Effect.Effect<Verdict> {
  const here = lazily(() => validateWith(converter, expected))

  const elsewhere = Effect.fnUntraced(function* (args: JsonObject): Effect.fn.Return<Verdict> {
    const { checkOffThread } = yield* Effect.promise(() => import("./offThread.ts"))
    const root = converter.convert(expected.input)
    const definitions = yield* inSlices(() => definitionsOf(converter, root))
    const result = yield* checkOffThread({
      args: yield* inSlices(() => printInSteps(args, JSON.stringify)),
      root,
      definitions,
      bodyNulls: expected.bodyNulls,
    })
    if (!result) return here()(args)
    if ("problems" in result) return result
    const { changed } = result
    return { args: changed ? objectOf(yield* inSlices(() => parseInSteps(changed, parseJson))) : args }
  })

  return (args) =>
    outweighs(args, MOST_VALUES_HERE, weightOf)
      ? elsewhere(args)
      : inShare(() => Effect.succeed(here()(args)))
}
