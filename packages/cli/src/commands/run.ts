import { readFile } from "node:fs/promises"
import { resolve } from "node:path"
import { buffer } from "node:stream/consumers"
import { messageOf } from "@countersign/core"
import { decodeFile } from "@countersign/openapi"
import type { Invocation } from "../Command.ts"
import { atTheShell, planAndApply } from "../shell.ts"
import { UsageError } from "../UsageError.ts"

async function codeIn(file: string, folder: string): Promise<string> {
  try {
    return decodeFile(await (file === "-" ? buffer(process.stdin) : readFile(resolve(folder, file))), file)
  } catch (error) {
    throw new UsageError(`The script cannot be read: ${messageOf(error)}`)
  }
}

export async function run(invocation: Invocation): Promise<number> {
  const [file] = invocation.positionals
  if (file === undefined) throw new UsageError("Name the script's file, or - for standard input.")
  const code = await codeIn(file, invocation.folder)
  return atTheShell(invocation, (call) => planAndApply(call, "run_script", { code }))
}
