import { type Body, isObject, type Json, ToolRefused } from "@countersign/core"
import * as Effect from "effect/Effect"

type NotAnEffect =
  | string
  | number
  | boolean
  | null
  | undefined
  | void
  | ((object | Readonly<Record<string, unknown>>) & { readonly [Effect.TypeId]?: never })

/**
 * What an application's code may give: a value, a Promise or an Effect. An Effect can fail only with a `ToolRefused`,
 * so an error that was not mapped to one does not compile. `Success` must be left to inference: against a fixed
 * type, `Effect.catchTags` infers a fallback that was never given, and the missed case disappears.
 */
export type Outcome<A, Services = never, Success extends A = A> =
  | (A & NotAnEffect)
  | Promise<A>
  | Effect.Effect<Success, ToolRefused, Services>

const refusedOrDefect = (error: unknown) =>
  error instanceof ToolRefused ? Effect.fail(error) : Effect.die(error)

/** Runs it. A `ToolRefused`, thrown or failed with, is a refusal, and anything else is a defect. */
export function attempt<A, Services>(
  produce: () => Outcome<A, Services>,
): Effect.Effect<A, ToolRefused, Services> {
  const settled = (given: Outcome<A, Services>): Effect.Effect<A, unknown, Services> => {
    if (Effect.isEffect(given)) return given as Effect.Effect<A, unknown, Services>
    return Effect.tryPromise({ try: async () => given as A, catch: (error) => error })
  }
  return Effect.try({ try: produce, catch: (error) => error }).pipe(
    Effect.flatMap(settled),
    Effect.catch(refusedOrDefect),
  )
}

/** A Map, a Set, a Promise and their like would be written as `{}`, with all that they hold lost. */
function refuseHollow(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value
  const kind = Object.prototype.toString.call(value)
  if (kind === "[object Object]" || Object.keys(value).length > 0) return value
  throw new TypeError(`JSON cannot encode a ${kind.slice("[object ".length, -1)}.`)
}

/** Throws for a value that JSON cannot encode. */
export function jsonOf(value: unknown): Json {
  const text = JSON.stringify(value, refuseHollow) as string | undefined
  if (text === undefined) throw new TypeError(`JSON cannot encode a ${typeof value}.`)
  return JSON.parse(text)
}

/** For a handler that returns nothing. They are our own words, so no rule withholds them. */
export const DONE: Body = { kind: "text", text: "Done." }

/** A string is text, and any other value its JSON. Throws for a value that JSON cannot encode. */
export function bodyOf(value: unknown): Body {
  if (typeof value === "string") return { kind: "text", text: value }
  if (value === undefined) return DONE
  return { kind: "json", value: jsonOf(value), unwrapped: true }
}
