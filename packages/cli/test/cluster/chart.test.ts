import { spawnSync } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { parse, parseAllDocuments } from "yaml"
import { inProject, replica, scratch, shop } from "./support.ts"

const helm = process.env.TEST_HELM ?? ""
const CHART = inProject("deploy/helm/countersign")

/** The documented values, with these changes. */
function render(...changes: Array<string>) {
  const input = /```yaml\n(image:.*?)```/s.exec(readFileSync(inProject("docs/deployment.md"), "utf8"))?.[1]
  const args = [
    "template",
    "shop",
    CHART,
    "--kube-version",
    "1.30.0",
    "-f",
    "-",
    ...changes.flatMap((one) => ["--set", one]),
  ]
  const { stdout, stderr } = spawnSync(helm, args, { input, encoding: "utf8" })
  const objects = parseAllDocuments(stdout).map((document) => document.toJS())
  return { stderr, kinds: Object.fromEntries(objects.map((object) => [object.kind, object])) }
}

describe.skipIf(!helm)("the Helm chart", () => {
  it("makes locked-down replicas whose secrets are references", () => {
    const { kinds } = render()
    expect(Object.keys(kinds).toSorted()).toEqual([
      "ConfigMap",
      "Deployment",
      "Ingress",
      "PodDisruptionBudget",
      "Service",
    ])
    const { replicas, template } = kinds.Deployment.spec
    expect([replicas, template.spec.terminationGracePeriodSeconds]).toEqual([3, 110])
    expect(template.spec.containers).toMatchObject([
      {
        securityContext: { readOnlyRootFilesystem: true },
        readinessProbe: { httpGet: { path: "/readyz" } },
        resources: { limits: { memory: "1Gi" } },
        env: [
          { name: "XDG_CACHE_HOME" },
          { name: "XDG_STATE_HOME", value: "/state" },
          {
            name: "COUNTERSIGN_DATABASE_URL",
            valueFrom: { secretKeyRef: { name: "countersign", key: "database-url" } },
          },
          {
            name: "COUNTERSIGN_SEAL_KEYS",
            valueFrom: { secretKeyRef: { name: "countersign", key: "seal-keys" } },
          },
        ],
      },
    ])
  })

  it("gives the command arguments and a config file that it accepts", async () => {
    const { api, path } = await shop()
    const { kinds } = render(`config.openapi=${path}`, `config.base-url=${api.url}`)
    const config = join(scratch(), "countersign.yaml")
    writeFileSync(config, kinds.ConfigMap.data["countersign.yaml"])
    const [, ...args] = kinds.Deployment.spec.template.spec.containers[0].args
    const server = await replica([
      ...args,
      "--host=127.0.0.1",
      "--port=0",
      "--metrics-port=0",
      `--config=${config}`,
    ])
    expect((await server.call("list_orders", {})).structuredContent).toEqual({ done: true })
  })

  it("gives a team's sign-in its application", () => {
    const { kinds } = render(
      "config.sign-in=https://git.example.com",
      "secrets.signInClientId.name=app",
      "secrets.signInClientSecret.name=app",
    )
    const { env } = kinds.Deployment.spec.template.spec.containers[0]
    expect(env.slice(-2).map(({ name }: { name: string }) => name)).toEqual([
      "COUNTERSIGN_SIGN_IN_CLIENT_ID",
      "COUNTERSIGN_SIGN_IN_CLIENT_SECRET",
    ])
  })

  it.each([
    [["config.sign-in=https://git.example.com"], "needs its OAuth application"],
    [["secrets.databaseUrl.name="], "Several replicas need"],
    [["secrets.sealKeys.name="], "Several replicas need"],
    [["secrets.sealKeys.name=", "replicas=1"], "Set both"],
    [["config.openapi="], "Set config.openapi"],
    [["config.port=80"], "Remove config.port"],
    [["ledgerClaim=ledger"], "remove ledgerClaim"],
  ])("refuses %j", (changes, message) => expect(render(...changes).stderr).toContain(message))

  it.each([
    ["", { emptyDir: {} }],
    ["ledger", { persistentVolumeClaim: { claimName: "ledger" } }],
  ])("gives the local ledger a folder that it can write to, with the claim %j", (claim, volume) => {
    const alone = ["replicas=1", "secrets.databaseUrl.name=", "secrets.sealKeys.name="]
    const { containers, volumes } = render(...alone, `ledgerClaim=${claim}`).kinds.Deployment.spec.template
      .spec
    expect(containers[0].volumeMounts).toContainEqual({ name: "state", mountPath: "/state" })
    expect(volumes).toContainEqual({ name: "state", ...volume })
  })

  it("never runs two pods with their own ledgers side by side", () => {
    const { kinds } = render("replicas=1", "secrets.databaseUrl.name=", "secrets.sealKeys.name=")
    expect([kinds.Deployment.spec.strategy, kinds.PodDisruptionBudget]).toEqual([
      { type: "Recreate" },
      undefined,
    ])
  })

  it("hands the alert rules to the Prometheus Operator", () => {
    const { kinds } = render("metrics.operator.enabled=true", "metrics.operator.labels.release=watch")
    expect(kinds.PrometheusRule.spec).toEqual(parse(readFileSync(join(CHART, "alerts.yaml"), "utf8")))
    expect(kinds.PodMonitor.metadata.labels).toMatchObject({ release: "watch" })
  })
})
