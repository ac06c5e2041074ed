// The two arguments that lift a safeguard on secrets, each only with a person's yes.
import * as Effect from "effect/Effect"
import { flatProblems, type FlatSchema, invalidArguments, isSet } from "../arguments.ts"
import type { ToolRefused } from "../errors.ts"
import { isObject, type JsonObject, memberOf } from "../json.ts"
import { stricter } from "../policy/Level.ts"
import type { Findings } from "../preview/Findings.ts"
import { SCHEMA_BUDGET } from "../publish.ts"
import { REDACTED } from "../result/Reply.ts"
import type { CallContext, PrepareContext, PreparedCall, Tool } from "../Tool.ts"
import { atOnce, inSlices } from "../turns.ts"
import type { Secrecy } from "./secrets.ts"
import { maskWrittenBack, placesOfMasks } from "./writeBack.ts"

const LIFTS: FlatSchema = {
  type: "object",
  properties: { reveal: { type: "boolean" }, literal: { type: "boolean" } },
  additionalProperties: false,
}
const MOST_NAMED = 5
const SHOWS_SECRETS = "SECRETS in the answer will be shown to the model, unmasked"

/** An application's own tool keeps an argument that it declares. Its writes are known by their input, so they take no `reveal`. */
function isOurs(tool: Tool, name: string): boolean {
  if (tool.endpoint) return true
  if (name === "reveal" && tool.effect !== "read") return false
  return memberOf(tool.inputSchema(SCHEMA_BUDGET).properties, name) === undefined
}

/** Makes a call need a person, who is told this before all else. */
function askingAbout(call: PreparedCall, warning: string, otherwise: Findings = {}): PreparedCall {
  const { look = () => Effect.succeed(otherwise) } = call
  return {
    ...call,
    atLeast: stricter(call.atLeast, "ask"),
    look: (context, check) =>
      Effect.map(look(context, check), (found) => ({
        ...found,
        warnings: [warning, ...(found.warnings ?? [])],
      })),
  }
}

function alsoRevealing(context: CallContext, more: Secrecy["revealed"]): CallContext {
  const { revealed, masked } = context.secrecy
  const both = more === "all" || revealed === "all" ? "all" : [...revealed, ...more]
  return { ...context, secrecy: { revealed: both, masked } }
}

/** Only the run sees the secrets: a preview is made before anyone has agreed. The seal covers `input`. */
const revealing = (call: PreparedCall): PreparedCall => ({
  ...askingAbout(call, SHOWS_SECRETS, call.request && { action: "Reveal", target: call.request.path }),
  input: { ...(isObject(call.input) ? call.input : { input: call.input }), reveal: true },
  run: (context) => call.run(alsoRevealing(context, "all")),
})

/** What is revealed to a composed tool is revealed in the calls that it makes. */
export function passingOnReveals(context: CallContext): CallContext {
  const { revealed } = context.secrecy
  if (revealed !== "all" && revealed.length === 0) return context
  return {
    ...context,
    prepare: (name, args) =>
      Effect.map(context.prepare(name, args), (step) => ({
        ...step,
        run: (inner) => step.run(alsoRevealing(inner, revealed)),
      })),
  }
}

/** The writes within a call may hold the text too. Each must still be one that the person was shown. */
const passingOnLiteral = <Context extends PrepareContext>(context: Context): Context => ({
  ...context,
  prepare: (name, args) =>
    context.prepare(name, atOnce(placesOfMasks(args, 1)).length > 0 ? { ...args, literal: true } : args),
})

const writingMasks = (call: PreparedCall, fields: ReadonlyArray<string>): PreparedCall =>
  askingAbout(call, `Writes the text ${REDACTED}, not a real value: ${fields.join(", ")}`)

/** A local file may be a masked answer that was saved. Its bytes are in the arguments only once it is read. */
function guardFiles(call: PreparedCall, isLiteral: boolean): Effect.Effect<PreparedCall, ToolRefused> {
  const fields = call.fileHashes ? atOnce(placesOfMasks(call.args, MOST_NAMED)) : []
  if (fields.length === 0) return Effect.succeed(call)
  return isLiteral ? Effect.succeed(writingMasks(call, fields)) : Effect.fail(maskWrittenBack(fields))
}

const prepareWrite = Effect.fnUntraced(function* (
  tool: Tool,
  args: JsonObject,
  context: PrepareContext,
  isLiteral: boolean,
): Effect.fn.Return<PreparedCall, ToolRefused> {
  const fields = yield* inSlices(() => placesOfMasks({ ...args, select: undefined }, MOST_NAMED))
  if (fields.length === 0) return yield* guardFiles(yield* tool.prepare(args, context), isLiteral)
  if (!isLiteral) return yield* maskWrittenBack(fields)
  const call = yield* tool.prepare(args, passingOnLiteral(context))
  return { ...writingMasks(call, fields), run: (running) => call.run(passingOnLiteral(running)) }
})

/** A tool's `prepare`, with `reveal` and `literal` taken from its arguments. A write that holds a mask is refused. */
export function prepareGuarded(
  tool: Tool,
  given: JsonObject,
  context: PrepareContext,
): Effect.Effect<PreparedCall, ToolRefused> {
  const isRead = tool.effect === "read"
  if (tool.builtIn || (isRead && !("reveal" in given || "literal" in given)))
    return tool.prepare(given, context)
  const names = Object.keys(LIFTS.properties).filter((name) => name in given && isOurs(tool, name))
  const lifts = Object.fromEntries(names.map((name) => [name, given[name]]))
  const args = Object.fromEntries(Object.entries(given).filter(([name]) => !names.includes(name)))
  const [reveals, isLiteral] = [isSet(lifts.reveal), isSet(lifts.literal)]
  const problems = flatProblems(LIFTS, lifts)
  // Such a step may have no preview, in which to tell the person.
  if (reveals && context.excuses)
    problems.push({ field: "reveal", problem: "cannot go with a value from an earlier step's answer" })
  if (problems.length > 0) return Effect.fail(invalidArguments(problems))
  const call = isRead ? tool.prepare(args, context) : prepareWrite(tool, args, context, isLiteral)
  return reveals ? Effect.map(call, revealing) : call
}
