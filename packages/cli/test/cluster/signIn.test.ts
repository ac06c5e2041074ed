// A team at a real Gitea, with the official client and Chromium, set up as the manual says.
import { readFileSync } from "node:fs"
import { text } from "node:stream/consumers"
import { setTimeout as pause } from "node:timers/promises"
import type { JsonObject } from "@countersign/core"
import { connectClient } from "@countersign/testing"
import { StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client"
import { describe, expect, it } from "vitest"
import { signInState } from "../../../testing/test/signInState.ts"
import { button, executablePath, shows, useChromium } from "../approval/chromium.ts"
import { balancer } from "../approval/replicas.ts"
import { listening } from "../approval/world.ts"
import { asAdministrator, GITEA, newApplication, newPerson } from "../giteaAdmin.ts"
import {
  command,
  type Env,
  hasDatabase,
  inProject,
  newKey,
  replica,
  scratch,
  sharedLedger,
} from "./support.ts"

/** The command of the manual, with our addresses for its own. */
function documentedFlags(resource: string): Array<string> {
  const manual = readFileSync(inProject("docs/sign-in.md"), "utf8")
  const [, flags = ""] = /countersign serve --http (.*?)```/s.exec(manual) ?? []
  const filled = flags
    .replaceAll("https://git.example.com", GITEA)
    .replace("https://mcp.example.com/mcp", resource)
  return filled.split(/[\s\\]+/).filter(Boolean)
}

describe.runIf(GITEA && executablePath)("a team at Gitea", { timeout: 120_000 }, () => {
  const open = useChromium()

  async function deploy(replicas: number, ledger: Env, more: Array<string> = []) {
    const { origin, ports } = await balancer()
    const resource = `${origin}/mcp`
    const application = await newApplication(`${resource}/approvals/callback`)
    const env = {
      ...ledger,
      COUNTERSIGN_SIGN_IN_CLIENT_ID: application.client_id,
      COUNTERSIGN_SIGN_IN_CLIENT_SECRET: application.client_secret,
    }
    const flags = [...documentedFlags(resource), "--confirm", "approval", ...more]
    let servers: Array<Awaited<ReturnType<typeof replica>>> = []
    async function restart(changed: Env = {}) {
      await Promise.all(servers.map((server) => server.stop()))
      servers = await Promise.all(
        Array.from({ length: replicas }, () => replica(flags, { ...env, ...changed })),
      )
      ports.splice(0, replicas, ...servers.map(({ url }) => new URL(url).port))
    }
    await restart()
    return { resource, env, flags, restart, log: () => servers.flatMap((server) => server.log()) }
  }

  /** A new person, who gives the official client nothing but our URL. */
  async function teammate(resource: string) {
    const [person, clientsPage] = [await newPerson(), await listening((_, response) => response.end("Done"))]
    const { kept, provider: authProvider } = signInState(`${clientsPage}/callback`)
    const transport = () => new StreamableHTTPClientTransport(new URL(resource), { authProvider })
    const refused = transport()
    await expect(connectClient(refused)).rejects.toThrow(UnauthorizedError)
    const page = await open(kept.page.href)
    await shows(page, "Let Test client work as you?")
    await button(page, "Allow and sign in").click()
    await person.signIn(page)
    await page.waitForURL(`${clientsPage}/**`)
    await refused.finishAuth(new URL(page.url()).searchParams)
    const client = await connectClient(transport())
    const call = async (name: string, args?: JsonObject) => (await client.call(name, args)).structured
    const login = async () => (await call("call_read", { name: "user_get_current" })).login
    return { ...person, page, call, login, kept }
  }

  it.runIf(hasDatabase)("has each person work as themselves, on two replicas", async () => {
    const ledger = await sharedLedger()
    const { resource, env, flags, restart, log } = await deploy(2, ledger)
    const [first, second] = [await teammate(resource), await teammate(resource)]
    const repo = first.username
    await asAdministrator("/user/repos", { name: repo })
    const path = { owner: (await asAdministrator("/user")).login ?? "", repo }
    const steps = [{ name: "issue_create_issue", arguments: { path, body: { title: "From an assistant" } } }]

    for (const [own, other] of [
      [first, second],
      [second, first],
    ] as const) {
      const { plan } = await own.call("run_script", {
        code: `await api.issue_create_issue(${JSON.stringify(steps[0]?.arguments)})`,
      })
      const applying = { plan: (plan as JsonObject).id }
      expect(await other.call("apply_plan", applying)).toMatchObject({ code: "not_found" })
      const { approval_url, confirmation_token } = await own.call("apply_plan", applying)
      await other.page.goto(approval_url as string)
      await shows(other.page, "This approval is for someone else")
      await own.page.goto(approval_url as string)
      await button(own.page, "Approve").click()
      expect(await other.call("apply_plan", { steps, confirmation_token })).toMatchObject({
        code: "invalid_confirmation",
      })
      expect(await own.call("apply_plan", { ...applying, confirmation_token })).toMatchObject({
        counts: { succeeded: 1 },
      })
      expect(await other.call("plan_undo", { id: applying.plan })).toMatchObject({ code: "not_found" })
      const history = async (of: typeof own) => JSON.stringify(await of.call("confirmation_status"))
      expect(
        [await history(own), await history(other)].map((one) => one.includes(applying.plan as string)),
      ).toEqual([true, false])
    }
    const issues = await asAdministrator<Array<{ user: { login: string } }>>(
      `/repos/${path.owner}/${repo}/issues`,
    )
    expect(issues.map(({ user }) => user.login).toSorted()).toEqual(
      [first.username, second.username].toSorted(),
    )

    const token = first.kept.tokens?.access_token ?? ""
    expect(
      (await fetch(`${GITEA}/api/v1/user`, { headers: { authorization: `Bearer ${token}` } })).status,
    ).toBe(401)
    expect(JSON.stringify(log())).not.toMatch(
      new RegExp(`${token}|eyJ|${env.COUNTERSIGN_SIGN_IN_CLIENT_SECRET}`),
    )

    const rotated = { ...ledger, COUNTERSIGN_SEAL_KEYS: newKey() }
    await restart({
      COUNTERSIGN_SEAL_KEYS: `${rotated.COUNTERSIGN_SEAL_KEYS},${ledger.COUNTERSIGN_SEAL_KEYS}`,
    })
    await restart(rotated)
    expect([await first.login(), await second.login()]).toEqual([first.username, second.username])

    const listed = await command(["sign-ins", "list"], rotated)
    expect(listed.stdout).toMatch(new RegExp(`${second.email}.*\\n${first.email}`))
    expect(await command(["sign-ins", "revoke", "nobody"], rotated)).toMatchObject({ status: 2 })
    expect(await command(["sign-ins", "revoke", first.email], rotated)).toMatchObject({ status: 0 })
    await pause(1100)
    await expect(first.login()).rejects.toThrow()
    expect(await second.login()).toBe(second.username)

    const doctor = (changed: Env) =>
      command(["doctor", "--http", ...flags], { ...env, ...rotated, ...changed })
    const [well, ill] = await Promise.all([
      doctor({}),
      doctor({ COUNTERSIGN_SIGN_IN_CLIENT_SECRET: "wrong" }),
    ])
    expect(well).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`${resource}/approvals/callback`),
    })
    expect(ill).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("refuses the application's id or secret"),
    })
  })

  it.runIf(hasDatabase)("refreshes once for 50 calls on two replicas, with plain OAuth", async () => {
    const grants: Array<string | null> = []
    // Gitea's tokens last an hour, so this says that the first lasts three seconds.
    const tokenEndpoint = await listening((request, response) => {
      void text(request).then(async (sent) => {
        const [body, headers] = [
          new URLSearchParams(sent),
          { authorization: request.headers.authorization ?? "" },
        ]
        const expires_in = grants.push(body.get("grant_type")) === 1 ? 3 : 3600
        const answer = await fetch(`${GITEA}/login/oauth/access_token`, { method: "POST", headers, body })
        response
          .writeHead(answer.status)
          .end(JSON.stringify({ ...((await answer.json()) as object), expires_in }))
      })
    })
    const { resource } = await deploy(2, await sharedLedger(), [
      `--sign-in-authorization-endpoint=${GITEA}/login/oauth/authorize`,
      `--sign-in-token-endpoint=${tokenEndpoint}`,
      `--sign-in-who-am-i=${GITEA}/api/v1/user`,
    ])
    const { login, username } = await teammate(resource)
    await pause(3000)
    expect(new Set(await Promise.all(Array.from({ length: 50 }, login)))).toEqual(new Set([username]))
    expect(grants).toEqual(["authorization_code", "refresh_token"])
  })

  it("needs no database for one process, and lets a person disconnect", async () => {
    const { resource, restart } = await deploy(1, { XDG_STATE_HOME: scratch() })
    const { login, username, page } = await teammate(resource)
    await restart()
    expect(await login()).toBe(username)
    await page.goto(`${resource}/approvals`)
    await page.getByRole("link", { name: "Assistants and accounts" }).click()
    await button(page, `Disconnect ${new URL(GITEA).host}`).click()
    await shows(page, "You are disconnected")
    await expect(login()).rejects.toThrow()
  })
})
