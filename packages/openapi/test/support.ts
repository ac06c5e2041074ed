import { once } from "node:events"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { buffer } from "node:stream/consumers"
import {
  createCountersignServers,
  type JsonObject,
  type OneCallerOptions,
  parseOpenApiDocument,
  toolCatalog,
} from "@countersign/library"
import { type Called, connectClient, fakeApi, type Respond, type TestClient } from "@countersign/testing"
import { onTestFinished } from "vitest"

export const STRING = { type: "string" }
export const INTEGER = { type: "integer" }
export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` })

export const jsonBody = (schema: JsonObject, type = "application/json") => ({
  requestBody: { required: true, content: { [type]: { schema } } },
})

export const parameter = (
  place: string,
  name: string,
  schema: JsonObject = STRING,
  more: JsonObject = {},
) => ({ name, in: place, schema, ...more })

/** A document of operations by `METHOD /path`. The first is called `op` unless it says otherwise. */
export function documentOf(operations: Record<string, JsonObject>, root: JsonObject = {}): JsonObject {
  const paths: Record<string, JsonObject> = {}
  for (const [index, [route, operation]] of Object.entries(operations).entries()) {
    const [method = "", path = ""] = route.split(" ")
    paths[path] = {
      ...paths[path],
      [method.toLowerCase()]: { ...(index === 0 && { operationId: "op" }), ...operation },
    }
  }
  return { ...(!root.swagger && { openapi: "3.0.3" }), info: { title: "Test", version: "1" }, paths, ...root }
}

export const catalogOf = (...args: Parameters<typeof documentOf>) =>
  toolCatalog(parseOpenApiDocument(documentOf(...args)))

/** The official client on a server with these options. */
export async function connect(options: OneCallerOptions) {
  const servers = createCountersignServers({ confirmations: { level: "auto" }, ...options })
  const client = await connectClient(servers)
  onTestFinished(async () => {
    await client.close()
    await servers.close()
  })
  return client
}

/** The same, on a document's tools and a fake API. */
export async function serve(openapi: JsonObject | string, options: OneCallerOptions = {}, respond?: Respond) {
  const api = fakeApi(respond)
  return {
    ...(await connect({ openapi, baseUrl: api.baseUrl, fetch: api.fetch, ...options })),
    requests: api.requests,
  }
}

/** Plans the undo of what answered this, and applies it if there is one. */
export async function undoWith({ call, confirm }: TestClient, { structured }: Called) {
  const { outcome } = (structured._response ?? structured) as { outcome: { id: string } }
  const { plan, irreversible } = (await call("plan_undo", { id: outcome.id })).structured as {
    plan?: { id: string; steps: number }
    irreversible: Array<{ reason: string; held?: unknown }>
  }
  const applied = plan && (await confirm("apply_plan", { plan: plan.id }))
  const state = (applied?.structured.outcome as { state?: string } | undefined)?.state
  return { steps: plan?.steps ?? 0, irreversible, state: state === "succeeded" ? state : applied?.text }
}

export interface Seen {
  readonly method: string
  readonly url: string
  readonly headers: IncomingMessage["headers"]
  readonly body: Buffer
}

export async function listening(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => server.close().closeAllConnections())
  return (server.address() as AddressInfo).port
}

/** A real server on loopback, which records what it is sent. */
export async function httpServer(answer: (response: ServerResponse, seen: Seen, count: number) => unknown) {
  const seen: Array<Seen> = []
  const server = createServer((request, response) => {
    void buffer(request).then((body) => {
      const one = { method: request.method ?? "", url: request.url ?? "", headers: request.headers, body }
      return answer(response, one, seen.push(one))
    })
  })
  return { url: `http://127.0.0.1:${await listening(server)}`, seen }
}

export const sendJson = (response: ServerResponse, value: unknown, status = 200, headers = {}) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value))

/** Writes the files, and gives the path of the first. */
export function writeFiles(files: Record<string, string | Uint8Array | JsonObject>): string {
  const folder = mkdtempSync(join(tmpdir(), "countersign-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(
      join(folder, name),
      typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content),
    )
  }
  return join(folder, Object.keys(files)[0] ?? "")
}

/** Writes the document of an API whose notes can be read and edited, and gives its path. */
export function writeNotesDocument(): string {
  const parameters = [parameter("path", "id", INTEGER)]
  return writeFiles({
    "notes.json": documentOf({
      "GET /notes/{id}": { parameters },
      "PATCH /notes/{id}": { operationId: "edit", parameters, ...jsonBody({ type: "object" }) },
    }),
  })
}
