import { setTimeout as pause } from "node:timers/promises"
import { isDeepStrictEqual } from "node:util"
import {
  entriesOf,
  isObject,
  type Json,
  type JsonObject,
  MAX_ARGUMENT_DEPTH,
  memberOf,
  ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"

/** Beside the arguments, what the schema made of them. */
const READ_AS = "_read_as"
/** Long enough for a default that reads the clock to change. */
const TICK_MS = 2

const unshowable = (what: string) =>
  new ToolRefused({
    code: "unshowable_input",
    message: `The tool's schema makes ${what}, which cannot be shown for confirmation, so nothing was run. Its author must give that value a toJSON, or make it in the handler.`,
  })

/** The nearest JSON, and whether that is the value itself. Throws a `ToolRefused` for a value that shows nothing. */
function jsonFormOf(decoded: unknown): { readonly form: Json; readonly exact: boolean } {
  let exact = true
  function formOf(value: unknown, depth: number): Json {
    if (depth > 2 * MAX_ARGUMENT_DEPTH) throw unshowable("a value that holds itself")
    if (value === null || typeof value === "string" || typeof value === "boolean") return value
    if (typeof value === "number" && Number.isFinite(value)) return value
    if (typeof value === "function" || typeof value === "symbol") throw unshowable(`a ${typeof value}`)
    const inner = (member: unknown) => formOf(member, depth + 1)
    if (Array.isArray(value)) return value.map(inner)
    if (typeof value !== "object") {
      exact = false
      return typeof value === "bigint" || typeof value === "number" ? String(value) : null
    }
    const fields = Object.entries(value).filter(([, member]) => member !== undefined)
    if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) {
      exact = false
      if (value instanceof Uint8Array) return Buffer.from(value).toString("base64")
      if (value instanceof Map || value instanceof Set) return inner([...value])
      if (value instanceof RegExp) return String(value)
      if ("toJSON" in value && typeof value.toJSON === "function") return inner(value.toJSON())
      if (fields.length === 0 && depth > 0) throw unshowable(`a ${value.constructor.name}`)
    }
    return Object.fromEntries(fields.map(([key, member]) => [key, inner(member)]))
  }
  return { form: formOf(decoded, 0), exact }
}

const changedFields = (form: JsonObject, from: Json): Array<[string, Json]> =>
  entriesOf(form).filter(([key, value]) => key === READ_AS || !isDeepStrictEqual(value, memberOf(from, key)))

/** A JSON form may hide a difference, as a class's private field does. The arguments beside it cannot. */
function withArguments(args: JsonObject, form: Json): JsonObject {
  if (!isObject(form)) return { [READ_AS]: form, arguments: args }
  const changed = changedFields(form, args)
  return changed.length > 0 ? { ...args, [READ_AS]: Object.fromEntries(changed) } : args
}

const shown = (decoded: unknown) =>
  Effect.catchDefect(
    Effect.sync(() => jsonFormOf(decoded)),
    (error) => (error instanceof ToolRefused ? Effect.fail(error) : Effect.die(error)),
  )

/** What the handler will get, defaults and transforms included, as JSON to show and to seal. */
export const sealedInput = Effect.fnUntraced(function* (
  args: JsonObject,
  decoded: unknown,
  decodeAgain: Effect.Effect<unknown, ToolRefused>,
): Effect.fn.Return<JsonObject, ToolRefused> {
  const { form, exact } = yield* shown(decoded)
  if (isDeepStrictEqual(form, args)) return args
  // The seal would refuse such a call too, but only after a person had said yes, and without saying why.
  yield* Effect.promise(() => pause(TICK_MS))
  const { form: again } = yield* shown(yield* decodeAgain)
  if (isDeepStrictEqual(form, again)) return exact && isObject(form) ? form : withArguments(args, form)
  const fields = isObject(form) ? changedFields(form, again).map(([key]) => key) : []
  return yield* new ToolRefused({
    code: "unstable_input",
    message: `The tool's schema fills in ${fields.join(", ") || "its input"} differently each time, so what is confirmed would not be what runs. Nothing was run. Give the value yourself.`,
  })
})
