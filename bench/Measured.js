import { spawn } from "node:child_process"
import { once } from "node:events"
import { createInterface } from "node:readline"

const METER = new URL("meter.js", import.meta.url).href
const KEPT_OUTPUT = 2000

/** A Node process with a meter in it, and with no environment but the given one. */
export function startMeasured(args, env = {}) {
  const child = spawn(process.execPath, ["--import", METER, ...args], {
    env,
    stdio: ["pipe", "pipe", "pipe", "pipe", "ipc"],
  })
  const reports = createInterface(child.stdio[3])[Symbol.asyncIterator]()
  const closed = once(child, "close")
  let errors = ""
  child.stderr.on("data", (chunk) => (errors = `${errors}${chunk}`.slice(-KEPT_OUTPUT)))
  const ended = closed.then(() => Promise.reject(new Error(`The process ended. ${errors}`)))
  ended.catch(() => {})

  return {
    child,
    errors: () => errors,
    /** Waits for the promise, but no longer than the process lives. */
    whileAlive: (promise) => Promise.race([promise, ended]),
    /** `{ cpuMs, peakMb }` so far, or in all once the process has ended. */
    async usage() {
      if (child.connected) child.send("usage", () => {})
      return JSON.parse((await reports.next()).value)
    },
    closed,
    async stop() {
      child.kill("SIGKILL")
      await closed
    },
  }
}
