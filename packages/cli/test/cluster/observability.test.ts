import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { answerWith, type CountingApi, DOCUMENT } from "../../scripts/faultRun/CountingApi.ts"
import {
  type Client,
  eventually,
  httpClient,
  listening,
  previewed,
  replica,
  scratch,
  shop,
  stdio,
} from "./support.ts"

const [TRACE, PARENT] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"]
const traceparent = `00-${TRACE}-${PARENT}-01`

interface Attributed {
  readonly attributes: ReadonlyArray<{ key: string; value: { stringValue?: string } }>
}
const attributesOf = ({ attributes }: Attributed) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue]))

const spansIn = ({ arrivals }: CountingApi) =>
  arrivals
    .flatMap(({ body }) => JSON.parse(body).resourceSpans)
    .flatMap(({ resource, scopeSpans: [{ spans }] }) =>
      spans.map((span: Attributed) => ({
        ...span,
        attributes: attributesOf(span),
        resource: attributesOf(resource),
      })),
    )

/** Its delay is so long that only a shutdown sends the spans. */
async function collecting(protocol = "http/json", status = 200) {
  const collector = await listening((_, response) => response.writeHead(status).end())
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    OTEL_BSP_SCHEDULE_DELAY: "600000",
  }
  return { collector, env }
}

async function oneCallOnStdio(env: Record<string, string>, meta?: object) {
  const { api, flags } = await shop()
  const server = stdio(flags, env)
  expect((await server.call("list_orders", {}, meta))?.structuredContent).toEqual({ done: true })
  server.child.stdin?.end()
  return { ...(await server.ended), headers: api.arrivals[0]?.headers }
}

it("makes one span for a call on stdio, between the client's and the API's", async () => {
  const { collector, env } = await collecting()
  const { headers } = await oneCallOnStdio(env, { traceparent, tracestate: "vendor=1" })
  const spans = spansIn(collector)
  expect(spans).toMatchObject([
    {
      name: "tools/call list_orders",
      kind: 2,
      traceId: TRACE,
      parentSpanId: PARENT,
      resource: { "service.name": "countersign" },
    },
  ])
  expect(spans[0].attributes).toEqual({
    "mcp.method.name": "tools/call",
    "jsonrpc.request.id": expect.stringMatching(/^\d+$/),
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "list_orders",
    "network.transport": "pipe",
    "countersign.effect": "read",
    "countersign.ending": "ok",
  })
  expect(headers).toMatchObject({ traceparent: `00-${TRACE}-${spans[0].spanId}-01`, tracestate: "vendor=1" })
})

it("speaks protobuf by default, and heeds the standard variables", async () => {
  const { collector, env } = await collecting("")
  const more = {
    OTEL_EXPORTER_OTLP_HEADERS: "x-team=a%20b",
    OTEL_RESOURCE_ATTRIBUTES: "service.name=refunds",
  }
  await oneCallOnStdio({ ...env, ...more }, { traceparent: "nonsense" })
  expect(collector.arrivals).toMatchObject([
    {
      url: "/v1/traces",
      headers: { "content-type": "application/x-protobuf", "x-team": "a b" },
      body: expect.stringMatching(/refunds.*tools\/call list_orders/s),
    },
  ])
})

it("follows a client that does not sample, and passes on no state that is not a plain header", async () => {
  const { collector, env } = await collecting()
  const { headers } = await oneCallOnStdio(env, {
    traceparent: `00-${TRACE}-${PARENT}-00`,
    tracestate: "a=1\r\nb",
  })
  expect(headers?.traceparent).toMatch(new RegExp(`^00-${TRACE}-\\w{16}-00$`))
  expect([headers?.tracestate, collector.arrivals]).toEqual([undefined, []])
})

it.each([
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "" }, false],
  [{ OTEL_SDK_DISABLED: "true" }, false],
  [{ OTEL_TRACES_EXPORTER: "none" }, false],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, true],
  [{ OTEL_TRACES_SAMPLER: "sometimes" }, true],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "no url" }, true],
])("serves without traces under %o", async (setting, warns) => {
  const { collector, env } = await collecting()
  const { headers, log, status } = await oneCallOnStdio({ ...env, ...setting }, { traceparent })
  expect([status, headers?.traceparent, collector.arrivals]).toEqual([0, undefined, []])
  expect(log.includes("Traces are off")).toBe(warns)
})

it("says that a collector refused the spans, without its headers", async () => {
  const { env } = await collecting("http/json", 401)
  const { log, status } = await oneCallOnStdio({ ...env, OTEL_EXPORTER_OTLP_HEADERS: "x-key=planted" })
  expect([status, log]).toEqual([0, expect.stringContaining("Traces: ")])
  expect(log).not.toContain("planted")
})

it("sends the trace context to no other origin", async () => {
  const [{ env }, { flags, publish }, other] = [await collecting(), await shop(), await listening()]
  publish({
    ...DOCUMENT,
    paths: { "/orders": { ...DOCUMENT.paths["/orders"], servers: [{ url: other.url }] } },
  })
  const redirecting = await shop((_, response) => answerWith(response.setHeader("location", other.url), 302))
  for (const args of [flags, redirecting.flags])
    await stdio(args, env).call("list_orders", {}, { traceparent })
  expect(redirecting.api.arrivals[0]?.headers).toHaveProperty("traceparent")
  expect(other.arrivals.length).toBeGreaterThan(0)
  expect(other.arrivals.filter(({ headers }) => "traceparent" in headers)).toEqual([])
})

it("ties a request's log line, audit event and span together", async () => {
  const { collector, env } = await collecting()
  const { api, flags } = await shop((_, response) => answerWith(response, 503))
  const server = await replica(flags, env)
  const client = httpClient(server.url, { authorization: "Bearer key", "x-request-id": "req-7", traceparent })
  await client.call("refund", await previewed(server, 1))
  // A progress token takes a call through the SDK, and not the shortcut.
  const refused = await server.post("tools/call", { name: "refund", _meta: { progressToken: 1 } })
  await server.stop()

  const linesOf = (id: string) => server.log().filter(({ requestId }) => requestId === id)
  expect(linesOf("req-7")).toMatchObject([
    { level: "info", message: "audit", tool: "refund", outcome: "unknown", confirmationLevel: "token" },
    { message: "request", method: "POST", path: "/mcp", status: 200 },
  ])
  expect(linesOf(refused.headers["x-request-id"])).toMatchObject([
    { outcome: "refused" },
    { message: "request" },
  ])
  expect(spansIn(collector)).toMatchObject([
    { attributes: { "countersign.ending": "confirmation", "network.transport": "tcp" } },
    {
      traceId: TRACE,
      status: { code: 2 },
      attributes: { "countersign.request.id": "req-7", "error.type": "tool_error" },
    },
    { status: { code: 2 } },
  ])
  expect(api.arrivals[0]?.headers.traceparent).toContain(TRACE)
})

it("keeps the metrics off the endpoint's port, and their labels bounded", async () => {
  const { flags, publish } = await shop()
  const names = Array.from({ length: 205 }, (_, index) => `get_${index}`)
  publish({
    ...DOCUMENT,
    paths: Object.fromEntries(names.map((name) => [`/${name}`, { get: { operationId: name } }])),
  })
  const server = await replica([...flags, "--metrics-port", "0"])
  for (const name of [...names, "made_up"]) await server.call(name, {})
  const metrics = await server.metrics()
  expect(metrics.match(/^countersign_tool_calls_total/gm)).toHaveLength(201)
  expect(metrics).toContain('countersign_tool_calls_total{tool="(other)",ending="ok"} 5')
  expect(metrics).toContain('countersign_tool_call_duration_seconds_count{effect="read"} 205')
  expect(metrics).not.toContain("made_up")
  expect((await fetch(new URL("/metrics", server.url))).status).toBe(404)
})

it.each(["bearer", "basic", "query:key"])(
  "shows a credential sent as %s in no log, span, metric, error or cache",
  async (auth) => {
    const [secret, documentSecret, argument] = ["planted-0f3a9c71", "planted-d0c5e2b8", "private-argument"]
    const [{ collector, env: tracing }, cache] = [await collecting(), scratch()]
    // This API repeats all that it was sent, or drops the connection.
    const api = await listening((arrival, response) => {
      if (arrival.url.startsWith("/document")) answerWith(response, 200, DOCUMENT)
      else if (arrival.url.includes("/2/")) response.socket?.resetAndDestroy()
      else
        answerWith(response.setHeader("x-request-id", secret), arrival.method === "GET" ? 401 : 500, arrival)
    })
    const flags = [
      "--openapi",
      `${api.url}/document`,
      "--base-url",
      api.url,
      "--auth",
      auth,
      "--tools",
      "search",
    ]
    const env = { ...tracing, XDG_CACHE_HOME: cache, COUNTERSIGN_DOCUMENT_TOKEN: documentSecret }
    const exercise = async (client: Client) => [
      await client.call("search_operations", { query: "orders" }),
      await client.call("list_orders", { query: { search: argument } }),
      await client.call("list_orders", { query: { unknown: argument } }),
      await client.call("refund", await previewed(client, 1)),
      await client.call("refund", await previewed(client, 2)),
    ]
    const [remote, local] = [
      await replica([...flags, "--metrics-port", "0"], env),
      stdio(flags, { ...env, COUNTERSIGN_TOKEN: secret }),
    ]
    const answers = [
      await exercise(httpClient(`${remote.url}?key=${secret}`, { authorization: `Bearer ${secret}` })),
      await exercise(local),
      await httpClient(`${remote.url}/${secret}`).post("tools/list", {}),
      await httpClient(remote.url, { authorization: `Odd ${secret}` }).post("tools/list", {}),
    ]
    const metrics = await remote.metrics()
    local.child.stdin?.end()
    const [{ log }] = await Promise.all([local.ended, remote.stop()])
    await eventually(() => expect(spansIn(collector)).toHaveLength(14))

    const cached = readdirSync(cache, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => name + readFileSync(join(parentPath, name), "latin1"))
    const recorded = JSON.stringify([log, remote.log(), collector.arrivals, metrics, cached])
    const forms = new RegExp(`planted|${btoa("planted-0")}|${btoa("planted-d")}`)
    expect(JSON.stringify(api.arrivals)).toMatch(forms)
    expect(JSON.stringify(answers)).not.toMatch(forms)
    expect(recorded).not.toMatch(forms)
    expect(recorded).not.toContain(argument)
  },
)
