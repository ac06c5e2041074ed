import { Worker } from "node:worker_threads"
import * as Effect from "effect/Effect"
import type { Answer, Asked, Ending, FromWorker, ToWorker } from "./messages.ts"

/** The worker is always the built one, which has the VM's WebAssembly beside it. */
const DIST = import.meta.url.endsWith(".ts") ? "../../../../dist" : ".."
const WORKER_FILE = new URL(`${DIST}/sandbox/scriptWorker.js`, import.meta.url)

/** For the thread's own heap, which holds the code as it is compiled and each answer as it passes. */
const HEAP_MB = 512
const IDLE_MS = 60_000

/** The way back to one call. After the script's end it leads nowhere. */
export interface Asker {
  /** Sends the next piece of a body ahead of its answer, since copying a long text to a thread cannot pause. */
  readonly sendAhead: (piece: string) => void
  /** To be called once. */
  readonly answer: (answer: Answer) => void
}

export interface Listeners {
  readonly onCall: (asked: Asked, asker: Asker) => void
  readonly onLog: (text: string) => void
}

/** One thread waits for the next script, since starting one takes far longer than a new VM does. */
let idle: { readonly worker: Worker; readonly timer: NodeJS.Timeout } | undefined

function take(): Worker {
  if (!idle) {
    const options = { execArgv: [], env: {}, resourceLimits: { maxOldGenerationSizeMb: HEAP_MB } }
    // The listener stays, since an error with none would end the process.
    return new Worker(WORKER_FILE, options).on("error", () => {})
  }
  const { worker, timer } = idle
  idle = undefined
  clearTimeout(timer)
  worker.ref()
  return worker
}

function giveBack(worker: Worker): void {
  if (idle) return void worker.terminate()
  worker.unref()
  idle = { worker, timer: setTimeout(() => void take().terminate(), IDLE_MS).unref() }
}

/** Runs a script to its end. Interrupting it ends the thread, whatever the script is doing. */
export const runInSandbox = (code: string, { onCall, onLog }: Listeners): Effect.Effect<Ending> =>
  Effect.callback<Ending>((resume) => {
    const worker = take()
    let isOver = false
    const post = (message: ToWorker) => isOver || worker.postMessage(message)

    const askerOf = ({ id }: Asked): Asker => ({
      sendAhead: (text) => post({ kind: "piece", id, text }),
      answer: (answer) => post({ ...answer, id }),
    })

    function end(isReusable: boolean): void {
      if (isOver) return
      isOver = true
      worker.off("message", onMessage).off("error", onError)
      if (isReusable) giveBack(worker)
      else void worker.terminate()
    }
    function onMessage(message: FromWorker): void {
      if (message.kind === "call") return onCall(message, askerOf(message))
      if (message.kind === "log") return onLog(message.text)
      end(!message.isSpent)
      resume(Effect.succeed(message))
    }
    function onError(error: Error & { readonly code?: string }): void {
      end(false)
      const outOfMemory: Ending = { kind: "failed", message: "It needs more memory than a script may have." }
      resume(error.code === "ERR_WORKER_OUT_OF_MEMORY" ? Effect.succeed(outOfMemory) : Effect.die(error))
    }

    worker.on("message", onMessage).on("error", onError)
    post({ kind: "run", code })
    return Effect.sync(() => end(false))
  })
