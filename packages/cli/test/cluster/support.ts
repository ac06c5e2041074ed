import { type ChildProcess, spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { request } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { text } from "node:stream/consumers"
import { fileURLToPath } from "node:url"
import { onTestFinished, vi } from "vitest"
import { freshDatabase, SERVER_URL } from "../../../postgres/test/databases.ts"
import { type Behaviour, DOCUMENT, refundOf, startApi } from "../../scripts/faultRun/CountingApi.ts"
import { BIN, type Result, startStdio, type StdioProcess } from "../../scripts/faultRun/StdioProcess.ts"
import { environment } from "../support.ts"

export type Env = Readonly<Record<string, string>>
export const hasDatabase = SERVER_URL !== ""

export const inProject = (path: string) => fileURLToPath(new URL(`../../../../${path}`, import.meta.url))
export const newKey = () => randomBytes(32).toString("base64")
export const eventually = <A>(check: () => A | Promise<A>) =>
  vi.waitFor(check, { timeout: 20_000, interval: 20 })

export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "countersign-cluster-"))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export function stoppedAtEnd<Child extends ChildProcess>(child: Child): Child {
  onTestFinished(async () => {
    if (child.kill("SIGKILL")) await once(child, "exit")
  })
  return child
}

export async function listening(behave?: Behaviour) {
  const server = await startApi(behave)
  onTestFinished(() => server.close())
  return server
}

/** An API, its document in a file, and the flags that name both. */
export async function shop(behave?: Behaviour) {
  const api = await listening(behave)
  const path = join(scratch(), "orders.json")
  function publish(document: object | string): void {
    writeFileSync(`${path}.new`, typeof document === "string" ? document : JSON.stringify(document))
    renameSync(`${path}.new`, path)
  }
  publish(DOCUMENT)
  return { api, path, publish, flags: ["--openapi", path, "--base-url", api.url] }
}

export async function sharedLedger() {
  const { url, drop } = await freshDatabase(SERVER_URL)
  onTestFinished(drop)
  return { COUNTERSIGN_DATABASE_URL: url, COUNTERSIGN_SEAL_KEYS: newKey() }
}

export async function command(args: ReadonlyArray<string>, env: Env) {
  const child = spawn(process.execPath, [BIN, ...args], {
    env: environment(env),
    stdio: ["ignore", "pipe", "pipe"],
  })
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")])
  return { status: child.exitCode, stdout, stderr }
}

export function stdio(flags: ReadonlyArray<string>, env: Env): StdioProcess {
  const server = startStdio(["--confirm", "auto", ...flags], environment(env))
  stoppedAtEnd(server.child)
  return server
}

export type Client = Pick<StdioProcess, "call">

/** Previews a refund, and gives the arguments that confirm it. */
export const previewed = async (client: Client, order: number): Promise<object> =>
  refundOf(order, 100, (await client.call("refund", refundOf(order)))?.structuredContent?.confirmation_token)

export function httpClient(url: string, headers: Env = { authorization: "Bearer key" }) {
  async function post(method: string, params: object) {
    const accepts = { "content-type": "application/json", accept: "application/json, text/event-stream" }
    const sent = request(url, { method: "POST", headers: { ...accepts, ...headers }, agent: false })
    const [response] = await once(
      sent.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })),
      "response",
    )
    return { status: response.statusCode, headers: response.headers, body: await text(response) }
  }
  async function call(name: string, args: object, meta?: object): Promise<Result> {
    const { status, body } = await post("tools/call", { name, arguments: args, _meta: meta })
    if (status !== 200) throw new Error(`${status}: ${body}`)
    return JSON.parse(body).result
  }
  return { post, call }
}

/** `serve --http` of the built command, once it listens. Every line that it logs must be JSON. */
export async function replica(flags: ReadonlyArray<string>, env: Env = {}) {
  const child = stoppedAtEnd(
    spawn(process.execPath, [BIN, "serve", "--http", "--port", "0", "--confirm", "auto", ...flags], {
      env: environment(env),
    }),
  )
  const lines: Array<string> = []
  for (const output of [child.stdout, child.stderr])
    createInterface(output).on("line", (line) => lines.push(line))
  const log = (): Array<Record<string, unknown>> => lines.map((line) => JSON.parse(line))
  const logged = (field: string) => log().find((line) => field in line)?.[field]
  await eventually(() => {
    if (!lines.join().includes("Listening")) throw new Error(`It did not start: ${lines.join("\n")}`)
  })
  const [url, metricsHost] = [String(logged("url")), `127.0.0.1:${String(logged("metricsPort"))}`]
  return {
    ...httpClient(url),
    url,
    log,
    metricsHost,
    metrics: async () => (await fetch(`http://${metricsHost}/metrics`)).text(),
    async stop() {
      child.kill("SIGTERM")
      await once(child, "close")
      return child.exitCode
    },
  }
}
