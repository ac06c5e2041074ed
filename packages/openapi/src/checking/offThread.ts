import { once } from "node:events"
import { extname } from "node:path"
import { Worker } from "node:worker_threads"
import {
  JsonTooLarge,
  messageOf,
  parseInSteps,
  printPlainJson,
  type SelectElsewhere,
  withPauses,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { bufferOf, printBytesInSteps } from "../model/bytes.ts"
import { type CheckResult, type CheckTask, type SelectResult, type SelectTask, transferOf } from "./Task.ts"

const DEADLINE_SECONDS = 10
const HEAP_MB = 512
/** An idle thread gives its memory back after this long. */
const IDLE_MS = 30_000

const LIMITS = `${DEADLINE_SECONDS} s or ${HEAP_MB} MB`

const oneAtATime = Semaphore.makeUnsafe(1)
let thread: Promise<Worker | undefined> | undefined
let idle: NodeJS.Timeout | undefined

async function start(): Promise<Worker | undefined> {
  try {
    const file = new URL(`checkWorker${extname(import.meta.url)}`, import.meta.url)
    const worker = new Worker(file, { execArgv: [], resourceLimits: { maxOldGenerationSizeMb: HEAP_MB } })
    await once(
      worker.on("error", () => {}),
      "message",
    )
    worker.unref()
    return worker
  } catch {
    return undefined
  }
}

function stop(): void {
  void thread?.then((worker) => worker?.terminate())
  thread = undefined
}

async function ask<Result>(task: CheckTask | SelectTask, signal: AbortSignal): Promise<Result | undefined> {
  clearTimeout(idle)
  signal.addEventListener("abort", stop)
  const worker = await (thread ??= start())
  if (!worker) return undefined
  worker.postMessage(task, transferOf(task))
  const [result] = await once(worker, "message", { signal })
  idle = setTimeout(stop, IDLE_MS).unref()
  return result
}

/** Nothing where the thread cannot start, as when an application's bundler has left its file behind. */
const offThread = <Result>(
  task: CheckTask | SelectTask,
  tooCostly: Result,
): Effect.Effect<Result | undefined> =>
  Effect.tryPromise((signal) => ask<Result>(task, signal)).pipe(
    Effect.catch(({ cause }) => {
      stop()
      const isOutOfMemory =
        cause instanceof Error && "code" in cause && cause.code === "ERR_WORKER_OUT_OF_MEMORY"
      return isOutOfMemory ? Effect.succeed(tooCostly) : Effect.die(cause)
    }),
    Effect.timeoutOrElse({ duration: DEADLINE_SECONDS * 1000, orElse: () => Effect.succeed(tooCostly) }),
    (work) => oneAtATime.withPermit(work),
  )

export const checkOffThread = (task: CheckTask): Effect.Effect<CheckResult | undefined> =>
  offThread<CheckResult>(task, {
    problems: [
      {
        field: "arguments",
        problem: `take over ${LIMITS} to check against the schema: send less in one call`,
      },
    ],
  })

export const selectOffThread: SelectElsewhere = Effect.fnUntraced(
  function* (expression, value) {
    const json = yield* withPauses(printBytesInSteps(value, printPlainJson))
    const result = yield* offThread<SelectResult>(
      { expression, json },
      { problem: `it takes over ${LIMITS}` },
    )
    if (!result || "problem" in result) return result
    return { value: yield* withPauses(parseInSteps(bufferOf(result.json), JSON.parse)) }
  },
  // The call may have written, so nothing here fails it.
  Effect.catchDefect((defect) =>
    Effect.succeed({
      problem: defect instanceof JsonTooLarge ? `its value ${defect.message}` : messageOf(defect),
    }),
  ),
)
