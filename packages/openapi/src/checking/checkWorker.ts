// The entry of the thread that checks large arguments and runs a costly `select`. The build gives it a file of its own.
import { parentPort } from "node:worker_threads"
import { printJson, selectAlone } from "@countersign/core"
import { objectOf } from "../model/loose.ts"
import type { Converter } from "../model/schema/Converter.ts"
import {
  type CheckResult,
  type CheckTask,
  type SelectResult,
  type SelectTask,
  transferOf,
  validateWith,
} from "./Task.ts"

const MAX_PROBLEMS = 200
const MAX_SELECTED_MB = 64

function check({ args, root, definitions, bodyNulls }: CheckTask): CheckResult {
  const converter: Converter = {
    convert: () => root,
    definition: (name) => definitions.get(name) ?? { schema: {}, refs: new Set() },
  }
  const given = objectOf(JSON.parse(args))
  const verdict = validateWith(converter, { input: {}, bodyNulls }, Infinity)(given)
  if ("problems" in verdict) return { problems: verdict.problems.slice(0, MAX_PROBLEMS) }
  return { changed: verdict.args === given ? undefined : printJson(verdict.args) }
}

async function select({ expression, json }: SelectTask): Promise<SelectResult> {
  const selection = await selectAlone(expression, JSON.parse(new TextDecoder().decode(json)))
  if ("problem" in selection) return selection
  const selected = new TextEncoder().encode(JSON.stringify(selection.value))
  return selected.length > MAX_SELECTED_MB * 2 ** 20
    ? { problem: `its value is over ${MAX_SELECTED_MB} MB` }
    : { json: selected }
}

async function answer(task: CheckTask | SelectTask): Promise<void> {
  const result = "expression" in task ? await select(task) : check(task)
  parentPort?.postMessage(result, transferOf(result))
}

parentPort?.on("message", (task: CheckTask | SelectTask) => void answer(task))
parentPort?.postMessage("ready")
