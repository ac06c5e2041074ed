// Each API needs its TEST_* variables, which CONTRIBUTING.md lists.
import { randomUUID } from "node:crypto"
import { readFileSync } from "node:fs"
import type { JsonObject, Rule } from "@countersign/library"
import { describe, expect, it } from "vitest"
import { type Case, realApi } from "./realWrites.ts"
import { undoWith } from "./support.ts"

const { env } = process
const SLOW = { timeout: 120_000 }
const base64 = (text: string) => Buffer.from(text).toString("base64")
const unique = () => `t${randomUUID().slice(0, 8)}`

describe.runIf(env.TEST_GITEA_URL)("on Gitea", SLOW, () => {
  async function gitea(rules: Array<Rule> = []) {
    const root = env.TEST_GITEA_URL
    const api = await realApi(
      { openapi: `${root}/swagger.v1.json`, baseUrl: `${root}/api/v1`, rules },
      `token ${env.TEST_GITEA_TOKEN}`,
    )
    const repo = unique()
    const { full_name: name } = (await api.direct("POST", "/user/repos", {
      name: repo,
      auto_init: true,
    })) as { full_name: string }
    return { ...api, name, path: { owner: name.split("/")[0] ?? "", repo }, url: `/repos/${name}` }
  }

  it("previews are true, and what they promise to undo is undone", async () => {
    const { direct, checkAll, name, path, url } = await gitea()
    const post = async (to: string, body: JsonObject) => (await direct("POST", url + to, body)) as JsonObject
    const [{ id: label }, { id: milestone }] = [
      await post("/labels", { name: "bug", color: "ff0000" }),
      await post("/milestones", { title: "v1" }),
    ]
    await post("/issues", { title: "Fix the login", body: "one\ntwo\nthree", labels: [label ?? 0] })
    const { id: comment } = await post("/issues/1/comments", { body: "Me too" })
    const file = await post("/contents/docs/a.txt", { content: base64("a\nb\nc\n"), new_branch: "topic" })
    const sha = (file.content as JsonObject).sha
    await post("/pulls", { title: "Add the docs", head: "topic", base: "main" })

    const issue = { path: { ...path, index: 1 } }
    const edit = (body: JsonObject, shows: string, undoes = true): Case => ({
      tool: "issue_edit_issue",
      args: { ...issue, body },
      at: `${url}/issues/1`,
      says: `Edit an issue #1 Fix the login in ${name}`,
      shows: [shows],
      after: "uncertain",
      undoes,
    })
    const onTopic = `${url}/contents/docs/a.txt?ref=topic`
    await checkAll([
      {
        tool: "create_current_user_repo",
        args: { body: { name: `${path.repo}-2` } },
        at: `${url}-2`,
        says: `Create a repository "${path.repo}-2"`,
        undoes: true,
      },
      edit({ state: "closed" }, "state: open -> closed"),
      edit({ title: "Fix it" }, 'title: "Fix the login" -> "Fix it"'),
      edit({ body: "one\n2\nthree" }, "-two\n    +2"),
      edit({ assignees: [path.owner] }, `assignees: null -> ["${path.owner}"]`),
      edit({ milestone: milestone ?? 0 }, "milestone: null -> ", false),
      {
        tool: "issue_create_comment",
        args: { ...issue, body: { body: "Stale" } },
        at: `${url}/issues/1/comments`,
        says: `Add a comment to an issue #1 Fix the login in ${name}`,
      },
      {
        tool: "issue_edit_comment",
        args: { path: { ...path, id: comment }, body: { body: "Not me" } },
        at: `${url}/issues/comments/${Number(comment)}`,
        says: `Edit a comment "Me too" in ${name}`,
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "issue_create_issue",
        args: { path, body: { title: "Third" } },
        at: `${url}/issues/3`,
        says: `Create an issue "Third" in ${name}`,
        undoes: true,
      },
      {
        tool: "issue_create_milestone",
        args: { path, body: { title: "v2" } },
        at: `${url}/milestones/v2`,
        says: `Create a milestone "v2" in ${name}`,
        undoes: true,
      },
      {
        tool: "repo_create_branch",
        args: { path, body: { new_branch_name: "next" } },
        at: `${url}/branches/next`,
        says: `Create a branch "next" in ${name}`,
        undoes: true,
      },
      {
        tool: "issue_edit_label",
        args: { path: { ...path, id: label }, body: { name: "defect" } },
        at: `${url}/labels/${Number(label)}`,
        says: `Update a label bug in ${name}`,
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "issue_clear_labels",
        args: issue,
        at: `${url}/issues/1/labels`,
        says: `Remove all labels from an issue #1 Fix the login in ${name} (1 item: bug)`,
      },
      {
        tool: "repo_update_topics",
        args: { path, body: { topics: ["a", "b"] } },
        at: `${url}/topics`,
        says: `Replace list of topics for a repository ${name}`,
        shows: ["topics[1]: (absent) -> b"],
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "repo_edit",
        args: { path, body: { description: "Demo", private: true } },
        at: url,
        says: `Edit a repository ${name}`,
        shows: ["private: false -> true"],
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "repo_update_file",
        args: {
          path: { ...path, filepath: "docs/a.txt" },
          body: { content: base64("a\nB\nc\n"), sha, branch: "topic", message: "Shout" },
        },
        at: onTopic,
        says: `Update a file docs/a.txt in ${name}`,
        shows: ["decoded from base64", "-b\n    +B"],
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "repo_create_file",
        args: { path: { ...path, filepath: "b.txt" }, body: { content: base64("new\n"), branch: "topic" } },
        at: `${url}/contents/b.txt?ref=topic`,
        says: `Create a file ${name}/b.txt`,
        shows: ["+new"],
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "repo_edit_pull_request",
        args: { path: { ...path, index: 2 }, body: { state: "closed" } },
        at: `${url}/issues/2`,
        says: `Update a pull request #2 Add the docs in ${name}`,
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "issue_delete_label",
        args: { path: { ...path, id: label } },
        at: `${url}/labels/${Number(label)}`,
        says: `Delete label bug in ${name}`,
      },
      {
        tool: "issue_delete",
        args: issue,
        at: `${url}/issues/1`,
        says: `Delete issue #1 Fix the login in ${name}`,
        shows: ["state: open"],
      },
    ])
    await expect
      .poll(async () => ((await direct("GET", `${url}/pulls/2`)) as JsonObject).mergeable, {
        timeout: 20_000,
      })
      .toBe(true)
    await checkAll([
      {
        tool: "repo_merge_pull_request",
        args: { path: { ...path, index: 2 }, body: { Do: "merge" } },
        at: `${url}/pulls/2`,
        says: `Merge a pull request #2 Add the docs in ${name}`,
      },
      {
        tool: "repo_delete_branch",
        args: { path: { ...path, branch: "topic" } },
        at: `${url}/branches/topic`,
        says: `Delete branch topic in ${name}`,
      },
      { tool: "repo_delete", args: { path }, at: url, says: `Delete repository ${name}` },
    ])
  })

  it("a job is undone, with its comments where a rule says how", async () => {
    const undo = { tool: "issueDeleteComment", arguments: { "path.id": "$answer.id" } }
    const api = await gitea([{ match: "issueCreateComment", undo }])
    const { call, confirm, direct, path, url } = api
    await direct("POST", `${url}/issues`, { title: "Old" })
    const code = `const path = ${JSON.stringify(path)}
      const { id } = await api.issue_create_milestone({ path, body: { title: "v1" } })
      for (const title of ["a", "b"]) await api.issue_create_issue({ path, body: { title, milestone: id } })
      await api.issue_create_comment({ path: { ...path, index: 1 }, body: { body: "Stale" } })
      for (const body of [{ title: "B" }, { title: "C", state: "closed" }])
        await api.issue_edit_issue({ path: { ...path, index: 1 }, body })`
    const planned = await call("run_script", { code })
    expect(planned.isError, planned.text).toBe(false)
    const { plan } = planned.structured as { plan: { id: string } }
    const done = await confirm("apply_plan", { plan: plan.id })
    expect(done.structured, done.text).toMatchObject({ counts: { succeeded: 6 } })
    expect(await undoWith(api, done)).toEqual({ steps: 6, irreversible: [], state: "succeeded" })
    expect(await direct("GET", `${url}/issues?state=all`)).toMatchObject([
      { title: "Old", state: "open", comments: 0 },
    ])
    expect(await direct("GET", `${url}/milestones`)).toEqual([])

    const renamed = await confirm("repo_edit", { path, body: { name: `${path.repo}-2` } })
    expect(await undoWith(api, renamed)).toMatchObject({ irreversible: [], state: "succeeded" })
    expect(await direct("GET", url)).toMatchObject({ name: path.repo })
    await direct("DELETE", url)
  })
})

describe.runIf(env.TEST_KUBE_URL)("on Kubernetes", SLOW, () => {
  const [MERGE, JSON_PATCH, STRATEGIC] = ["merge", "json", "strategic-merge"].map(
    (kind) => `application/${kind}-patch+json`,
  )

  it.each([false, true])(
    "previews are true, and what they promise to undo is undone (dry runs: %s)",
    async (rehearses) => {
      const baseUrl = env.TEST_KUBE_URL ?? ""
      const { direct, checkAll } = await realApi(
        {
          openapi: `${baseUrl}/openapi/v2`,
          baseUrl,
          ca: readFileSync(env.TEST_KUBE_CA_FILE ?? "", "utf8"),
          rules: rehearses ? [{ match: "*", dryRun: { parameter: "dryRun", value: "All" } }] : [],
        },
        `Bearer ${env.TEST_KUBE_TOKEN}`,
      )
      const namespace = unique()
      const [maps, deployments] = [
        `/api/v1/namespaces/${namespace}/configmaps`,
        `/apis/apps/v1/namespaces/${namespace}/deployments`,
      ]
      await direct("POST", "/api/v1/namespaces", { metadata: { name: namespace } })
      await direct("POST", maps, {
        metadata: { name: "config", finalizers: ["a.test/a", "a.test/b", "a.test/c"] },
        data: { mode: "fast", rc: "a\nb\nc", spare: "1" },
      })
      for (const name of ["old-1", "old-2", "plain"])
        await direct("POST", maps, {
          metadata: { name, labels: { age: name.slice(0, 3) } },
          data: { a: "1", b: "2" },
        })
      const labels = { app: "web" }
      await direct("POST", deployments, {
        metadata: { name: "web" },
        spec: {
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: [{ name: "app", image: "app:1" }] } },
        },
      })

      const withDryRun = rehearses ? "known" : "uncertain"
      const map = (
        content_type: string | undefined,
        body: Case["args"][string],
        shows: string,
        after: Case["after"] = "known",
      ): Case => ({
        tool: "patchCoreV1NamespacedConfigMap",
        args: { path: { namespace, name: "config" }, content_type, body },
        at: `${maps}/config`,
        says: `Partially update ConfigMap ${namespace}/config`,
        shows: [shows],
        after,
        undoes: true,
      })
      const web = (containers: Array<JsonObject>, shows: string): Case => ({
        tool: "patchAppsV1NamespacedDeployment",
        args: {
          path: { namespace, name: "web" },
          content_type: STRATEGIC,
          body: { spec: { template: { spec: { containers } } } },
        },
        at: `${deployments}/web`,
        says: `Partially update Deployment ${namespace}/web`,
        shows: [shows],
        after: withDryRun,
        undoes: true,
      })
      const removeFirst = { op: "remove", path: "/metadata/finalizers/0" }
      const plain = { path: { namespace, name: "plain" } }
      await checkAll([
        map(MERGE, { metadata: { labels: { tier: "gold" } } }, "metadata.labels.tier: (absent) -> gold"),
        map(MERGE, { data: { mode: "slow", spare: null } }, 'data.spare: "1" -> (absent)'),
        map(MERGE, { data: { rc: "a\nB\nc" } }, "-b\n    +B"),
        map(
          STRATEGIC,
          { metadata: { labels: { tier: "gold" } } },
          "metadata.labels.tier: (absent) -> gold",
          withDryRun,
        ),
        map(JSON_PATCH, [removeFirst, removeFirst], "metadata.finalizers[1]: a.test/b -> (absent)"),
        map(
          JSON_PATCH,
          [{ op: "add", path: "/metadata/finalizers/0", value: "a.test/z" }],
          "metadata.finalizers[0]: (absent) -> a.test/z",
        ),
        map(
          JSON_PATCH,
          [{ op: "move", from: "/data/mode", path: "/data/speed" }],
          "data.speed: (absent) -> fast",
        ),
        map(
          STRATEGIC,
          { metadata: { finalizers: ["a.test/z"] } },
          "finalizers[0]: (absent) -> a.test/z",
          withDryRun,
        ),
        map(STRATEGIC, { data: { $retainKeys: ["mode"] } }, 'data.spare: "1" -> (absent', withDryRun),
        web([{ name: "log", image: "log:1" }], 'containers[0]: (absent) -> {"name":"log"'),
        web([{ name: "app", image: "app:2" }], 'containers[0].image: "app:1" -> "app:2"'),
        {
          tool: "patchAppsV1NamespacedDeploymentScale",
          args: { path: { namespace, name: "web" }, content_type: MERGE, body: { spec: { replicas: 3 } } },
          at: `${deployments}/web/scale`,
          says: `Partially update scale of Deployment ${namespace}/web`,
          shows: ["spec.replicas: 1 -> 3"],
          after: "known",
          undoes: true,
        },
        {
          tool: "replaceCoreV1NamespacedConfigMap",
          args: { ...plain, body: { metadata: { name: "plain" }, data: { a: "9" } } },
          at: `${maps}/plain`,
          says: `Replace ConfigMap ${namespace}/plain`,
          shows: ['data.b: "2" -> (absent)'],
          after: "known",
          undoes: true,
        },
        {
          tool: "createCoreV1NamespacedConfigMap",
          args: { path: { namespace }, body: { metadata: { name: "new" }, data: { a: "1" } } },
          at: `${maps}/new`,
          says: `Create a ConfigMap ${namespace}/new`,
          undoes: true,
        },
        {
          tool: "deleteCoreV1NamespacedConfigMap",
          args: plain,
          at: `${maps}/plain`,
          says: `Delete ConfigMap ${namespace}/plain`,
        },
        {
          tool: "deleteCoreV1CollectionNamespacedConfigMap",
          args: { path: { namespace }, query: { labelSelector: "age=old" } },
          at: maps,
          says: `Delete collection of ConfigMap ${namespace} (2 items: old-1, old-2)`,
        },
      ])
    },
  )
})

it.runIf(env.TEST_VAULT_URL)(
  "on Vault previews are true, and what they promise to undo is undone",
  SLOW,
  async () => {
    const baseUrl = `${env.TEST_VAULT_URL}/v1`
    const { direct, checkAll } = await realApi(
      {
        openapi: `${baseUrl}/sys/internal/specs/openapi`,
        baseUrl,
        rules: [{ match: "*", reveal: ["$..password"] }],
      },
      `Bearer ${env.TEST_VAULT_TOKEN}`,
    )
    const name = unique()
    const [path, secret, cubby, policy] = [
      { path: name },
      `/secret/data/${name}`,
      `/cubbyhole/${name}`,
      `/sys/policies/acl/${name}`,
    ]
    const rights = (capability: string) => `path "a/*" {\n  capabilities = ["${capability}"]\n}`
    await direct("POST", secret, { data: { user: "ann", password: "old" } })
    await direct("POST", cubby, { user: "ann", password: "old" })
    await direct("POST", policy, { policy: rights("read") })
    await checkAll([
      {
        tool: "kv_v2_write",
        args: { path, body: { data: { password: "new" } } },
        at: secret,
        says: `Kv v2 write ${name}`,
        shows: ["data.password: old -> new", "May be lost: data.user"],
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "cubbyhole_write",
        args: { path, body: { password: "new" } },
        at: cubby,
        says: `Store a secret ${name}`,
        shows: ["password: old -> new", "May be lost: user"],
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "cubbyhole_write",
        args: { path: { path: `${name}-2` }, body: { a: "1" } },
        at: `${cubby}-2`,
        says: `Store a secret ${name}-2`,
        shows: ["Nothing is there yet"],
        undoes: true,
      },
      {
        tool: "kv_v2_write_metadata",
        args: { path, body: { max_versions: 5 } },
        at: `/secret/metadata/${name}`,
        says: `Kv v2 write metadata ${name}`,
        shows: ["max_versions: 0 -> 5"],
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "policies_write_acl_policy",
        args: { path: { name }, body: { policy: rights("delete") } },
        at: policy,
        says: `Add a new or update an existing ACL policy ${name}`,
        shows: ['+  capabilities = ["delete"]'],
        after: "uncertain",
        undoes: true,
      },
      {
        tool: "policies_delete_acl_policy",
        args: { path: { name } },
        at: policy,
        says: `Delete ACL policy ${name}`,
      },
      { tool: "cubbyhole_delete", args: { path }, at: cubby, says: `Deletes the secret ${name}` },
      { tool: "kv_v2_delete", args: { path }, at: secret, says: `Kv v2 delete ${name}` },
    ])
  },
)
