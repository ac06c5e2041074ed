import { spawn } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { answerWith } from "../../scripts/faultRun/CountingApi.ts"
import { freePort } from "../../scripts/faultRun/Postgres.ts"
import {
  command,
  eventually,
  hasDatabase,
  httpClient,
  inProject,
  previewed,
  replica,
  scratch,
  sharedLedger,
  shop,
  stoppedAtEnd,
} from "./support.ts"

const nginx = process.env.TEST_NGINX ?? ""
const CLIENTS = 8

/** The configuration that we publish, on other ports. */
async function startNginx(ports: ReadonlyArray<string>): Promise<string> {
  const [folder, port] = [scratch(), await freePort()]
  const published = readFileSync(inProject("deploy/nginx.conf"), "utf8").replace(
    /:(?:8080|310(\d))\b/g,
    (_, position) => `:${position ? ports[position - 1] : port}`,
  )
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${kind};`,
  )
  const main = "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}"
  writeFileSync(
    join(folder, "nginx.conf"),
    `${main} http { access_log off; ${paths.join(" ")}\n${published} }`,
  )
  stoppedAtEnd(spawn(nginx, ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], { stdio: "ignore" }))
  await eventually(() => fetch(`http://127.0.0.1:${port}/readyz`))
  return `http://127.0.0.1:${port}/mcp`
}

it.skipIf(!nginx || !hasDatabase)(
  "three replicas behind nginx restart under load with no failed call or doubled write",
  // nginx does not probe, so on a starved machine it may connect in the instant that a listener closes. Only that is retried.
  { timeout: 90_000, retry: { count: 1, condition: /reset at the listener/ } },
  async () => {
    const { api, flags } = await shop((_, response) => void setTimeout(() => answerWith(response), 20))
    const env = await sharedLedger()
    const start = (port: string) => replica([...flags, "--port", port, "--shutdown-grace", "0.5"], env)
    const replicas = await Promise.all(["0", "0", "0"].map(start))
    const client = httpClient(await startNginx(replicas.map(({ url }) => new URL(url).port)))

    const failures: Array<unknown> = []
    const done = new AbortController()
    let orders = 0
    async function round(order: number) {
      expect((await client.call("list_orders", {})).structuredContent).toEqual({ done: true })
      const confirmed = await previewed(client, order)
      const raced = await Promise.all([client.call("refund", confirmed), client.call("refund", confirmed)])
      expect(raced.filter(({ isError }) => isError)).toEqual([])
      expect(raced.filter(({ structuredContent }) => !structuredContent?.outcome)).toHaveLength(1)
    }
    const load = Array.from({ length: CLIENTS }, async () => {
      while (!done.signal.aborted) await round(orders++).catch((error) => failures.push(error))
    })
    const hasWritten = (server: (typeof replicas)[number]) =>
      eventually(() => expect(server.log().some(({ outcome }) => outcome === "succeeded")).toBe(true))
    try {
      for (const old of replicas) {
        await hasWritten(old)
        expect(await old.stop()).toBe(0)
        await hasWritten(await start(new URL(old.url).port))
      }
    } finally {
      done.abort()
      await Promise.all(load)
    }

    const writes = api.arrivals.filter(({ method }) => method === "POST").map(({ url }) => url)
    expect(new Set(writes).size).toBe(writes.length)
    expect(failures.filter((failure) => !String(failure).startsWith("Error: 502"))).toEqual([])
    expect(failures, "reset at the listener").toEqual([])
    expect(writes).toHaveLength(orders)
    const { stdout } = await command(
      ["ledger", "list", "--state", "succeeded", "--limit", "100000", "--json"],
      env,
    )
    expect(JSON.parse(stdout)).toHaveLength(orders)
  },
)
