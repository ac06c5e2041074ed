import { readFile } from "node:fs/promises"
import { resolve } from "node:path"
import { buffer } from "node:stream/consumers"
import { isObject, type JsonObject, messageOf, parseJson, plainJson } from "@countersign/core"
import { decodeFile } from "@countersign/openapi"
import type { Invocation } from "../Command.ts"
import { atTheShell } from "../shell.ts"
import { UsageError } from "../UsageError.ts"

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

export async function run(invocation: Invocation): Promise<number> {
  const {
    given,
    positionals: [name],
    folder,
  } = invocation
  if (name === undefined) throw new UsageError("Name the tool to call. countersign inspect lists them.")
  const args = await argumentsFrom(String(given.args ?? "{}"), folder)
  return atTheShell(invocation, (call) => call(name, args))
}
