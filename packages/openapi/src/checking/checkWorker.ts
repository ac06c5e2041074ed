// The entry of the thread that checks large arguments. The build gives it a file of its own.
import { parentPort } from "node:worker_threads"
import { printJson } from "@countersign/core"
import { objectOf } from "../model/loose.ts"
import type { Converter } from "../model/schema/Converter.ts"
import { type Task, type TaskResult, validateWith } from "./Task.ts"

const MAX_PROBLEMS = 200

function resultOf({ args, root, definitions, bodyNulls }: Task): TaskResult {
  const converter: Converter = {
    convert: () => root,
    definition: (name) => definitions.get(name) ?? { schema: {}, refs: new Set() },
  }
  const given = objectOf(JSON.parse(args))
  const verdict = validateWith(converter, { input: {}, bodyNulls }, Infinity)(given)
  if ("problems" in verdict) return { problems: verdict.problems.slice(0, MAX_PROBLEMS) }
  return { changed: verdict.args === given ? undefined : printJson(verdict.args) }
}

parentPort?.on("message", (task: Task) => parentPort?.postMessage(resultOf(task)))
parentPort?.postMessage("ready")
