// Needs a Gitea of its own: TEST_GITEA_URL is its root, and TEST_GITEA_TOKEN an administrator's token.
import { randomUUID } from "node:crypto"
import { fileURLToPath } from "node:url"
import { expect, it } from "vitest"
import { served } from "./support.ts"

const { TEST_GITEA_URL: root, TEST_GITEA_TOKEN: token = "" } = process.env
const args = ["--openapi", `${root}/swagger.v1.json`, "--base-url", `${root}/api/v1`, "--confirm", "token"]
const statusOf = async (path: string) =>
  (await fetch(`${root}/api/v1${path}`, { headers: { authorization: `token ${token}` } })).status

it.runIf(root)("does a repository's work on Gitea, from its document as published", async () => {
  const { client, call, confirm } = await served([...args, "--tools", "all"], { COUNTERSIGN_TOKEN: token })
  expect((await client.listTools()).tools.length).toBeGreaterThan(400)
  const repo = { owner: (await call("user_get_current")).structured.login as string, repo: randomUUID() }
  const url = `/repos/${repo.owner}/${repo.repo}`

  const create = { body: { name: repo.repo, private: true, auto_init: true } }
  const { confirmation_token } = (await call("create_current_user_repo", create)).structured
  expect(await statusOf(url)).toBe(404)
  await call("create_current_user_repo", { ...create, confirmation_token })

  const base64 = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString("base64")
  const path = { ...repo, filepath: "deploy/c# notes.bin" }
  expect((await confirm("repo_create_file", { path, body: { content: base64 } })).structured).toMatchObject({
    content: { path: path.filepath },
  })
  expect((await call("repo_get_raw_file", { path })).content[0]).toMatchObject({ resource: { blob: base64 } })

  expect(
    (await call("issue_create_issue", { path: repo, body: { title: "é", labels: ["bug"] } })).text,
  ).toContain("body.labels[0] must be integer")
  for (const title of ["é", "two", "three"])
    await confirm("issue_create_issue", { path: repo, body: { title } })
  expect(
    (await call("issue_list_issues", { path: repo, query: { limit: 2 }, pages: 5, select: "sort([].title)" }))
      .structured,
  ).toMatchObject({ data: ["three", "two", "é"], _response: { total_count: 3 } })
  const issue = { ...repo, index: 1 }
  expect(
    (
      await confirm("issue_create_issue_attachment", {
        path: issue,
        body: { attachment: { base64, filename: "all.zip" } },
      })
    ).structured.size,
  ).toBe(256)
  expect((await call("issue_edit_issue", { path: issue, body: { state: "closed" } })).text).toContain(
    "state: open -> closed",
  )

  // The ready settings list the search tools, and this client's person says yes.
  const config = fileURLToPath(new URL("../../../examples/settings/gitea.yaml", import.meta.url))
  const asking = await served(
    [...args, "--config", config, "--confirm", "ask"],
    { COUNTERSIGN_TOKEN: token },
    { era: "2025", answer: "accept" },
  )
  expect((await asking.call("search_operations", { query: "delete a repository" })).text).toContain(
    '"repo_delete"',
  )
  expect((await asking.call("call_write", { name: "repo_delete", arguments: { path: repo } })).isError).toBe(
    false,
  )
  expect([asking.questions, await statusOf(url)]).toEqual([
    [expect.stringContaining(`Delete repository ${repo.owner}/${repo.repo}`)],
    404,
  ])
})
