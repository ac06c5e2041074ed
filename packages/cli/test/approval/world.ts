import { once } from "node:events"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createServer, type RequestListener } from "node:http"
import type { AddressInfo } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Client, type ClientOptions, type Transport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { expect, onTestFinished } from "vitest"
import { BIN, environment } from "../support.ts"

export const MODERN: ClientOptions = { versionNegotiation: { mode: { pin: "2026-07-28" } } }

const STORED = {
  guest: "Guest 12",
  room: "204",
  check_out: "2027-03-14",
  rate: { plan: "flexible", cents: 14_900 },
}
export const CHANGE = {
  path: { id: "R-1042" },
  body: { room: "310", check_out: "2027-03-16", late_check_out: true },
}

const parameters = [{ name: "id", in: "path", required: true, schema: { type: "string" } }]
const responses = { 200: { description: "The reservation" } }
const security = [{ oauth: ["write"] }]
const DOCUMENT = {
  openapi: "3.1.0",
  info: { title: "Hotel", version: "1" },
  components: { securitySchemes: { oauth: { type: "oauth2", flows: {} } } },
  paths: {
    "/reservations/{id}": {
      get: { operationId: "read", parameters, responses, security },
      patch: {
        operationId: "change",
        summary: "Change a reservation",
        requestBody: { content: { "application/json": { schema: { type: "object" } } } },
        parameters,
        responses,
        security,
      },
    },
  },
}

export async function listening(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1")
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, "listening")
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

/** An API that counts its writes, and a `BROWSER` that notes each URL and also prints it. */
export async function startWorld() {
  const folder = mkdtempSync(join(tmpdir(), "approval-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const [document, BROWSER, notes] = [
    join(folder, "api.json"),
    join(folder, "browser"),
    join(folder, "opened"),
  ]
  writeFileSync(document, JSON.stringify(DOCUMENT))
  writeFileSync(notes, "")
  writeFileSync(BROWSER, `#!/bin/sh\necho "$1"\necho "$1" >&2\necho "$1" >> '${notes}'\n`, { mode: 0o755 })

  const api = { writes: 0, status: 200 }
  const url = await listening((request, response) => {
    if (request.method !== "GET") api.writes++
    response.writeHead(request.method === "GET" ? 200 : api.status, { "content-type": "application/json" })
    response.end(JSON.stringify(STORED))
  })
  /** The URL that the person's browser was given for an approval. */
  async function opened(link: string): Promise<string> {
    const find = () =>
      readFileSync(notes, "utf8")
        .split("\n")
        .find((line) => line.startsWith(link))
    await expect.poll(find, { timeout: 20_000 }).toBeTruthy()
    return find() ?? ""
  }
  return { api, opened, BROWSER, flags: ["--openapi", document, "--base-url", url] }
}

/** A call that is made twice has one approval, so a second approval needs another call. */
export const OTHER_CHANGE = { ...CHANGE, body: { room: "311" } }

export const auditsIn = (log: string): Array<unknown> =>
  log.split("\n").flatMap((line) => (line.includes('"audit"') ? [JSON.parse(line)] : []))

export async function connect(transport: Transport, options?: ClientOptions) {
  const client = new Client({ name: "test", version: "1" }, options)
  await client.connect(transport)
  onTestFinished(() => client.close())
  const results: Array<unknown> = []
  async function call(args: object = CHANGE): Promise<Record<string, unknown>> {
    const result = await client.callTool({ name: "change", arguments: { ...args } })
    results.push(result)
    return result.structuredContent as Record<string, unknown>
  }
  /** The first call, and the means to repeat it. */
  async function ask(args: object = CHANGE) {
    const { approval_url, confirmation_token } = await call(args)
    expect(approval_url).toBeTypeOf("string")
    return { link: String(approval_url), repeat: () => call({ ...args, confirmation_token }) }
  }
  return { client, call, ask, results }
}

export async function overStdio(flags = ["--confirm", "approval"], options?: ClientOptions) {
  const world = await startWorld()
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [BIN, "serve", ...world.flags, ...flags],
    env: environment({ BROWSER: world.BROWSER }),
    stderr: "pipe",
  })
  let log = ""
  transport.stderr?.on("data", (chunk) => (log += chunk))
  return { ...world, ...(await connect(transport, options)), log: () => log }
}

/** Sends the form of a loopback page, as its browser would. */
export const answer = (url: string, decision: string, origin = new URL(url).origin): Promise<Response> =>
  fetch(url, {
    method: "POST",
    headers: { origin },
    body: new URLSearchParams({ decision, csrf: new URL(url).searchParams.get("secret") ?? "" }),
  })
