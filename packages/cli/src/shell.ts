// Calls tools for a person at a shell, who is asked there.
import {
  type Call,
  type CallError,
  entriesOf,
  isList,
  isQuestion,
  type JsonObject,
  memberOf,
  Pipeline,
  printJson,
  type Question,
  TOKEN_ARGUMENT,
  type ToolResult,
} from "@countersign/core"
import { callerOf, layerOneCaller } from "@countersign/library"
import * as Effect from "effect/Effect"
import type { Invocation } from "./Command.ts"
import { untilStopped } from "./serving/untilStopped.ts"
import { confirmationOptions } from "./settings/confirmationOptions.ts"
import { loadSettings } from "./settings/load.ts"
import { oneCallerOptions } from "./settings/oneCallerOptions.ts"
import { askUser, canAsk, harmless, print } from "./terminal.ts"
import { UsageError } from "./UsageError.ts"

/** A shell has no context window to protect. */
const RESULT_BUDGET = 2_000_000

export interface Ended {
  readonly result: ToolResult
  readonly declined: boolean
}

/** Calls a tool and has it confirmed. Gives nothing if nobody could be asked. */
export type CallTool = (name: string, args: JsonObject) => Effect.Effect<Ended | undefined, CallError>

const saysYes = async ({ preview }: Extract<Question, { kind: "form" }>): Promise<boolean> =>
  /^y(es)?$/i.test((await askUser(`${preview}\n\nRun it? [y/N] `)).trim())

/** `--yes` is a script's word and not a person's, so it confirms at level `token` only. */
const confirmed = Effect.fnUntraced(function* (
  pipeline: Pipeline["Service"],
  first: Call,
  yes: boolean,
): Effect.fn.Return<Ended | undefined, CallError> {
  let call: Call = { ...first, reach: { form: !yes && canAsk(), url: false, showsAll: true } }
  for (;;) {
    const answer = yield* pipeline.call(call)
    if (isQuestion(answer)) {
      const isYes = answer.kind === "form" && (yield* Effect.promise(() => saysYes(answer)))
      call = { ...call, resumed: { state: answer.state, answer: isYes ? "yes" : "no" } }
      continue
    }
    const { confirmation, structured } = answer
    const isFirst = call.args[TOKEN_ARGUMENT] === undefined
    if (yes && isFirst && (confirmation?.awaitsPerson || structured?.code === "no_person"))
      console.error(
        `A person must confirm ${call.name}, so --yes does not count. To be asked, run it on a terminal without --yes.`,
      )
    if (!confirmation) {
      const wasAsked = call.resumed !== undefined || !isFirst
      return { result: answer, declined: wasAsked && memberOf(structured?.outcome, "state") === "declined" }
    }
    if (confirmation.url && isFirst) console.error(`Waiting for approval at ${confirmation.url}`)
    if (!confirmation.awaitsPerson && !yes) {
      console.error(
        `${typeof structured?.preview === "string" ? structured.preview : ""}\n\nNothing was sent. Confirm on a terminal, or with --yes.`,
      )
      return undefined
    }
    call = { ...call, args: { ...call.args, [TOKEN_ARGUMENT]: confirmation.token } }
  }
})

function show({ text, note, attachment }: ToolResult): void {
  const { isTTY } = process.stdout
  if (attachment && isTTY)
    console.error(`The answer is ${attachment.bytes.length} bytes of binary data. Redirect it to a file.`)
  else if (attachment) process.stdout.write(attachment.bytes)
  else print(isTTY ? harmless(text ?? "") : text)
  if (note) console.error(harmless(note))
}

const fieldOf = (ended: Ended | undefined, group: string, field: string) =>
  memberOf(ended?.result.structured?.[group], field)

/** Calls a tool that makes a plan, shows what it says, and applies the plan to its end. */
export const planAndApply = Effect.fnUntraced(function* (
  call: CallTool,
  name: string,
  args: JsonObject,
): Effect.fn.Return<Ended | undefined, CallError> {
  const planned = yield* call(name, args)
  const plan = fieldOf(planned, "plan", "id")
  if (plan === undefined) return planned
  const { plan: _plan, message: _message, ...told } = planned?.result.structured ?? {}
  const remarks = entriesOf(told).filter(
    ([, value]) => value !== null && !(isList(value) && value.length === 0),
  )
  for (const [field, value] of remarks) console.error(harmless(`${field}: ${printJson(value)}`))
  let applied = yield* call("apply_plan", { plan })
  while (fieldOf(applied, "outcome", "state") === "dispatched") {
    console.error(`Running: ${Number(fieldOf(applied, "counts", "succeeded"))} steps are done.`)
    applied = yield* call("apply_plan", { plan })
  }
  return applied
})

/** Does the work with the API that the settings name, shows its result, and gives the exit status. */
export async function atTheShell(
  { given, env, folder }: Invocation,
  work: (call: CallTool) => Effect.Effect<Ended | undefined, CallError>,
): Promise<number> {
  const settings = await loadSettings(given, folder)
  const options = {
    ...(await oneCallerOptions(settings, env)),
    confirmations: {
      ...(await confirmationOptions(settings, env)),
      // With no level set, a terminal is asked, --yes confirms, and a script without it gets the preview.
      level: settings.confirm ?? "auto",
      // A command does not wait for another terminal.
      terminal: undefined,
    },
    resultBudget: settings["result-budget"] ?? RESULT_BUDGET,
    listing: "search" as const,
  }
  const caller = callerOf(options)
  let status = 1
  await untilStopped(
    options,
    () => {},
    () =>
      Pipeline.use((pipeline) =>
        work((name, args) => confirmed(pipeline, { name, args, caller }, given.yes === true)),
      ).pipe(
        Effect.catchTag("UnknownTool", ({ message }) => Effect.fail(new UsageError(message))),
        Effect.map((ended) => {
          if (ended) show(ended.result)
          if (ended && !ended.result.isError && !ended.declined) status = 0
        }),
        Effect.provide(layerOneCaller(options)),
      ),
  )
  return status
}
