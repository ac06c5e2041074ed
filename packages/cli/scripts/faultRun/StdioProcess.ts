import { type ChildProcess, spawn } from "node:child_process"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"

export const BIN: string = fileURLToPath(new URL("../../bin/countersign.js", import.meta.url))

export interface Result {
  readonly isError?: boolean
  readonly structuredContent?: {
    readonly confirmation_token?: string
    readonly code?: string
    readonly outcome?: { readonly id: string; readonly state: string }
    readonly plan?: { readonly id: string }
    readonly counts?: Readonly<Record<string, number>>
  }
}

export interface StdioProcess {
  readonly child: ChildProcess
  /** Its exit status, and all that it logged. */
  readonly ended: Promise<{ readonly status: number | null; readonly log: string }>
  /** Gives nothing if the process ends first. */
  call(name: string, args: object, meta?: object): Promise<Result | undefined>
}

/** `serve` of the built command, with a client that offers no elicitation and so is given tokens. */
export function startStdio(args: ReadonlyArray<string>, env: Readonly<Record<string, string>>): StdioProcess {
  const child = spawn(process.execPath, [BIN, "serve", ...args], { env })
  const waiting = new Map<number, (result: Result) => void>()
  let [log, lastId] = ["", 0]
  child.stderr.on("data", (chunk: Buffer) => (log += chunk.toString()))
  child.stdin.on("error", () => {})
  createInterface(child.stdout).on("line", (line) => {
    // A kill may cut the last line short.
    if (child.killed && !line.endsWith("}")) return
    const { id, result = { isError: true } } = JSON.parse(line)
    waiting.get(id)?.(result)
    waiting.delete(id)
  })
  const ended: StdioProcess["ended"] = new Promise((resolve) =>
    child.on("close", (status) => resolve({ status, log })),
  )
  const gone = ended.then(() => undefined)

  const send = (message: object) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
  function request(method: string, params: object): Promise<Result | undefined> {
    send({ id: ++lastId, method, params })
    return Promise.race([gone, new Promise<Result>((resolve) => waiting.set(lastId, resolve))])
  }
  const clientInfo = { name: "test", version: "1" }
  const greeted = request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo }).then(
    () => send({ method: "notifications/initialized" }),
  )
  return {
    child,
    ended,
    call: (name, input, meta) =>
      greeted.then(() => request("tools/call", { name, arguments: input, _meta: meta })),
  }
}
