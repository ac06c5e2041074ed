import { spawn } from "node:child_process"
import { once } from "node:events"
import { request as forward } from "node:http"
import { type ClientOptions, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { expect, onTestFinished } from "vitest"
import { ACCOUNT, PUBLIC_CLIENT, SERVER_CLIENT, startIssuer } from "../../../testing/test/issuer.ts"
import { sharedLedger } from "../cluster/support.ts"
import { BIN } from "../support.ts"
import { connect, listening, MODERN, startWorld } from "./world.ts"

const PAGE_CLIENT = { client_id: "approval-page", client_secret: "a th1rd s3cret:/+" }

interface Deployment {
  /** Two need PostgreSQL. */
  readonly replicas: 1 | 2
  readonly flags?: Array<string>
  readonly env?: Record<string, string>
  readonly perHost?: boolean
  readonly client?: ClientOptions
}

/** It takes the servers on `ports` in turn. */
export async function balancer() {
  const ports: Array<string> = []
  let turn = 0
  const origin = await listening((request, response) => {
    const { method, url: path, headers } = request
    const onward = forward(
      { host: "127.0.0.1", port: ports[turn++ % ports.length], method, path, headers },
      (answer) => answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    )
    request.pipe(onward.on("error", () => response.destroy()))
  })
  return { origin, ports }
}

/** Servers behind a balancer that takes them in turn, an issuer, and a client with the token of `ACCOUNT`. */
export async function overHttp({ replicas, flags = [], env: more, perHost, client }: Deployment) {
  const world = await startWorld()
  const { origin, ports } = await balancer()
  const [resource, { host }] = [`${origin}/mcp`, new URL(origin)]
  const issuer = await startIssuer("jwt", [
    { ...PAGE_CLIENT, redirect_uris: [`${resource}/approvals/callback`] },
  ])
  onTestFinished(issuer.close)
  issuer.tenants.set(ACCOUNT, perHost ? host : "hotel-1").set("guest-13", perHost ? host : "hotel-1")

  const env = {
    ...more,
    ...(replicas > 1 && (await sharedLedger())),
    COUNTERSIGN_EXCHANGE_CLIENT_ID: SERVER_CLIENT.id,
    COUNTERSIGN_EXCHANGE_CLIENT_SECRET: SERVER_CLIENT.secret,
    COUNTERSIGN_APPROVAL_CLIENT_ID: PAGE_CLIENT.client_id,
    COUNTERSIGN_APPROVAL_CLIENT_SECRET: PAGE_CLIENT.client_secret,
  }
  const args = [
    ..."serve --http --port 0 --confirm approval --tenant-claim tenant --exchange-audience api".split(" "),
    ...(perHost ? ["--served-host", host] : ["--resource", resource]),
    ...world.flags.concat(flags, "--issuer", issuer.url),
  ]
  let log = ""
  const stops: Array<() => Promise<unknown>> = []
  const stop = () => Promise.all(stops.splice(0).map((one) => one()))
  onTestFinished(async () => {
    await stop()
  })
  async function start() {
    const from = log.length
    for (let started = 0; started < replicas; started++) {
      const server = spawn(process.execPath, [BIN, ...args], { env })
      const exited = once(server, "exit")
      stops.push(() => (server.kill("SIGKILL"), exited))
      server.stderr.on("data", (chunk) => (log += chunk))
    }
    const listeners = () => log.slice(from).match(/(?<=Listening on http:\/\/[\d.]+:)\d+/g) ?? []
    await expect.poll(listeners, { timeout: 20_000 }).toHaveLength(replicas)
    ports.splice(0, replicas, ...listeners())
  }
  await start()

  const { AccessToken, ResourceServer, Client } = issuer.provider
  const token = await new AccessToken({
    accountId: ACCOUNT,
    client: (await Client.find(PUBLIC_CLIENT)) ?? expect.unreachable(),
    resourceServer: new ResourceServer(resource, {
      scope: "write",
      audience: resource,
      accessTokenFormat: "jwt",
    }),
    grantId: "",
    gty: "authorization_code",
    scope: "write",
  }).save()
  const headers = { authorization: `Bearer ${token}` }
  const transport = new StreamableHTTPClientTransport(new URL(resource), { requestInit: { headers } })
  return {
    ...world,
    ...(await connect(transport, { ...MODERN, ...client })),
    issuer,
    headers,
    log: () => log,
    restart: () => stop().then(start),
    /** Over HTTP the person has no other link than the model's. */
    opened: async (link: string) => link,
  }
}
