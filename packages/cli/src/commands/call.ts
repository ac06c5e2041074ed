import { readFile } from "node:fs/promises"
import { resolve } from "node:path"
import { buffer } from "node:stream/consumers"
import {
  type Call,
  isObject,
  isQuestion,
  type JsonObject,
  memberOf,
  messageOf,
  parseJson,
  Pipeline,
  plainJson,
  type Question,
  TOKEN_ARGUMENT,
  type ToolResult,
} from "@countersign/core"
import { callerOf, layerOneCaller } from "@countersign/library"
import { decodeFile } from "@countersign/openapi"
import * as Effect from "effect/Effect"
import type { Invocation } from "../Command.ts"
import { untilStopped } from "../serving/untilStopped.ts"
import { confirmationOptions } from "../settings/confirmationOptions.ts"
import { loadSettings } from "../settings/load.ts"
import { oneCallerOptions } from "../settings/oneCallerOptions.ts"
import { askUser, canAsk, harmless, print } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"

/** A shell has no context window to protect. */
const RESULT_BUDGET = 2_000_000

async function argumentsFrom(text: string, folder: string): Promise<JsonObject> {
  try {
    const bytes =
      text === "-"
        ? await buffer(process.stdin)
        : text.startsWith("@")
          ? await readFile(resolve(folder, text.slice(1)))
          : undefined
    const args = plainJson(parseJson(bytes ? decodeFile(bytes, text) : text))
    if (isObject(args)) return args
  } catch (error) {
    throw new UsageError(`--args cannot be read as JSON: ${messageOf(error)}`)
  }
  throw new UsageError(`--args must be a JSON object, such as {"path": {"id": 7}}.`)
}

const saysYes = async ({ preview }: Extract<Question, { kind: "form" }>): Promise<boolean> =>
  /^y(es)?$/i.test((await askUser(`${preview}\n\nRun it? [y/N] `)).trim())

/** `--yes` is a script's word and not a person's, so it confirms at level `token` only. */
const confirmed = Effect.fnUntraced(function* (first: Call, yes: boolean) {
  const pipeline = yield* Pipeline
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

export async function run({ given, positionals: [name], env, folder }: Invocation): Promise<number> {
  if (name === undefined) throw new UsageError("Name the tool to call. countersign inspect lists them.")
  const settings = await loadSettings(given, folder)
  const args = await argumentsFrom(String(given.args ?? "{}"), folder)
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
  let status = 1
  await untilStopped(
    options,
    () => {},
    () =>
      confirmed({ name, args, caller: callerOf(options) }, given.yes === true).pipe(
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
