import { readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect, it, onTestFinished } from "vitest"
import { writeNotesDocument } from "../../openapi/test/support.ts"
import { answerWith, startApi } from "../scripts/faultRun/CountingApi.ts"
import { countersign, stateHome } from "./support.ts"

it("shows a script's plan, applies it with --yes, and undoes it in a later process", async () => {
  let text = "Old"
  const api = await startApi(({ body }, response) =>
    body?.includes("Refused")
      ? answerWith(response, 409, {})
      : answerWith(response, 200, { id: 1, text: (text = body ? JSON.parse(body).text : text) }),
  )
  onTestFinished(() => api.close())
  const openapi = writeNotesDocument()
  const script = join(dirname(openapi), "job.ts")
  // As an editor on Windows saves it.
  writeFileSync(
    script,
    '\uFEFFconst id: number = 1\r\nawait api.edit({ path: { id }, body: { text: "New" } }) // Done\r\n',
  )
  const env = { XDG_STATE_HOME: stateHome() }
  const run = (...args: Array<string>) =>
    countersign([...args, "--openapi", openapi, "--base-url", api.url], { env })

  expect([await run("run", script), text]).toMatchObject([
    { status: 1, stderr: expect.stringContaining("text: Old -> New") },
    "Old",
  ])
  const { outcome } = JSON.parse((await run("run", script, "--yes")).stdout)
  expect([outcome.state, text]).toEqual(["succeeded", "New"])
  const ledger = async (...args: Array<string>) => (await countersign(["ledger", ...args], { env })).stdout
  expect(await ledger("list")).toMatch(/ Edit "Old" +PATCH \/notes\/1$/m)
  expect(await ledger("show", outcome.id)).toMatch(
    /^1 +\w{32} +succeeded +200 +Edit "Old" +PATCH \/notes\/1$/m,
  )
  const steps = [1, 1].map((id) => ({ name: "edit", arguments: { path: { id }, body: { text: "Refused" } } }))
  const stopped = JSON.parse(
    (await run("call", "apply_plan", "--args", JSON.stringify({ steps }), "--yes")).stdout,
  )
  expect(JSON.parse(await ledger("show", stopped.outcome.id, "--json")).step_list).toMatchObject([
    { step: 1, state: "failed", status: 409 },
    { step: 2, state: "not_sent", action: "PATCH /notes/1" },
  ])
  expect([(await run("undo", outcome.id, "--yes")).status, text]).toEqual([0, "Old"])
  expect(await run("undo", outcome.id, "--yes")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("Nothing can be undone"),
  })
})

const { TEST_GITEA_URL: root, TEST_GITEA_TOKEN: token = "" } = process.env

it.runIf(root)("runs the manual's script on Gitea, and takes it back with its comments", async () => {
  const headers = { authorization: `token ${token}`, "content-type": "application/json" }
  const gitea = async (path: string, body?: object) =>
    JSON.parse(
      await (
        await fetch(`${root}/api/v1${path}`, {
          headers,
          ...(body && { method: "POST", body: JSON.stringify(body) }),
        })
      ).text(),
    )
  const { owner, name } = await gitea("/user/repos", { name: `stale${Date.now()}` })
  const repo = `/repos/${owner.login}/${name}`
  const { id } = await gitea(`${repo}/labels`, { name: "stale", color: "#ffffff" })
  for (const labels of [[id], [], [id]]) await gitea(`${repo}/issues`, { title: "An issue", labels })
  const standing = async () =>
    (await gitea(`${repo}/issues?state=all`)).map(
      ({ state, comments }: Record<string, string>) => `${state} ${comments}`,
    )

  const example = (path: string) => fileURLToPath(new URL(`../../../examples/${path}`, import.meta.url))
  const input = readFileSync(example("scripts/close-stale.script"), "utf8")
    .replace("acme", owner.login)
    .replace('"app"', `"${name}"`)
  const flags = [
    "--config",
    example("settings/gitea.yaml"),
    "--openapi",
    `${root}/swagger.v1.json`,
    "--base-url",
    `${root}/api/v1`,
    "--yes",
  ]
  const env = { XDG_STATE_HOME: stateHome(), COUNTERSIGN_TOKEN: token }
  const { outcome } = JSON.parse((await countersign(["run", "-", ...flags], { env, input })).stdout)
  expect(await standing()).toEqual(["closed 1", "open 0", "closed 1"])
  await countersign(["undo", outcome.id, ...flags], { env })
  expect(await standing()).toEqual(["open 0", "open 0", "open 0"])
})
