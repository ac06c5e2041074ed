import { execFileSync, spawn } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { answerWith } from "../../scripts/faultRun/CountingApi.ts"
import { freePort } from "../../scripts/faultRun/Postgres.ts"
import { eventually, inProject, previewed, replica, scratch, shop, stoppedAtEnd } from "./support.ts"

const { TEST_PROMETHEUS: prometheus = "", TEST_PROMTOOL: promtool = "" } = process.env
const RULES = inProject("deploy/helm/countersign/alerts.yaml")

async function withUnknownOutcome() {
  const { flags } = await shop((_, response) => answerWith(response, 503))
  const server = await replica([...flags, "--metrics-port", "0"])
  expect(await server.metrics()).toContain("countersign_unknown_outcomes 0")
  await server.call("refund", await previewed(server, 1))
  return server
}

it.skipIf(!promtool)("promtool accepts the rules and the metrics", async () => {
  expect(execFileSync(promtool, ["check", "rules", RULES]).toString()).toContain("SUCCESS: 3 rules")
  const input = await (await withUnknownOutcome()).metrics()
  expect(execFileSync(promtool, ["check", "metrics"], { input }).toString()).toBe("")
})

it.skipIf(!prometheus)("Prometheus scrapes an unknown outcome and raises its alert", async () => {
  const [server, folder, address] = [await withUnknownOutcome(), scratch(), `127.0.0.1:${await freePort()}`]
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "200ms" },
    rule_files: [RULES],
    scrape_configs: [{ job_name: "countersign", static_configs: [{ targets: [server.metricsHost] }] }],
  }
  writeFileSync(join(folder, "prometheus.yml"), JSON.stringify(config))
  const flags = [
    "--config.file=prometheus.yml",
    "--storage.tsdb.path=data",
    `--web.listen-address=${address}`,
  ]
  stoppedAtEnd(spawn(prometheus, flags, { cwd: folder, stdio: "ignore" }))
  await eventually(async () =>
    expect(await (await fetch(`http://${address}/api/v1/alerts`)).json()).toMatchObject({
      data: { alerts: [{ labels: { alertname: "CountersignUnknownOutcome" }, value: "1e+00" }] },
    }),
  )
})
