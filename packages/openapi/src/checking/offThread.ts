import { once } from "node:events"
import { extname } from "node:path"
import { Worker } from "node:worker_threads"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import type { Task, TaskResult } from "./Task.ts"

const DEADLINE_SECONDS = 10
const HEAP_MB = 512
/** An idle thread gives its memory back after this long. */
const IDLE_MS = 30_000

const TOO_COSTLY: TaskResult = {
  problems: [
    {
      field: "arguments",
      problem: `take over ${DEADLINE_SECONDS} s or ${HEAP_MB} MB to check against the schema: send less in one call`,
    },
  ],
}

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

async function ask(task: Task, signal: AbortSignal): Promise<TaskResult | undefined> {
  clearTimeout(idle)
  signal.addEventListener("abort", stop)
  const worker = await (thread ??= start())
  if (!worker) return undefined
  worker.postMessage(task)
  const [result] = await once(worker, "message", { signal })
  idle = setTimeout(stop, IDLE_MS).unref()
  return result
}

/** Nothing where the thread cannot start, as when an application's bundler has left its file behind. */
export const checkOffThread = (task: Task): Effect.Effect<TaskResult | undefined> =>
  Effect.tryPromise((signal) => ask(task, signal)).pipe(
    Effect.catch(({ cause }) => {
      stop()
      const isOutOfMemory =
        cause instanceof Error && "code" in cause && cause.code === "ERR_WORKER_OUT_OF_MEMORY"
      return isOutOfMemory ? Effect.succeed(TOO_COSTLY) : Effect.die(cause)
    }),
    Effect.timeoutOrElse({ duration: DEADLINE_SECONDS * 1000, orElse: () => Effect.succeed(TOO_COSTLY) }),
    (check) => oneAtATime.withPermit(check),
  )
