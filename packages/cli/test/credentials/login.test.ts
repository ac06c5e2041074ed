import { fork } from "node:child_process"
import { once } from "node:events"
import { readdirSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { build } from "rolldown"
import { afterAll, afterEach, assert, beforeAll, beforeEach, expect, test, vi } from "vitest"
import { clientCredentials } from "../../src/credentials/clientCredentials.ts"
import { login, type LoginOptions, logout } from "../../src/credentials/login.ts"
import { loginFile } from "../../src/credentials/LoginFile.ts"
import { storedLogin } from "../../src/credentials/storedLogin.ts"
import {
  ACCOUNT,
  browser,
  enterDeviceCode,
  type Issuer,
  MACHINE_CLIENT,
  PUBLIC_CLIENT,
  startIssuer,
} from "../../../testing/test/issuer.ts"
import { scratchFolder } from "./scratch.ts"

const API = "https://api.example"
let issuer: Issuer
beforeAll(async () => void (issuer = await startIssuer()))
afterAll(() => issuer.close())
beforeEach(() => void issuer.grants.splice(0))
afterEach(() => void vi.useRealTimers())

const base = { baseUrl: `${API}/v1`, clientId: PUBLIC_CLIENT, scopes: ["openid", "read"], device: false }
const emptyHome = () => ({ HOME: scratchFolder(), BROWSER: "no-such-browser" })
const redirectUri = (url: string) => new URL(url).searchParams.get("redirect_uri") ?? ""
const accountOf = async (token: string) => (await issuer.provider.AccessToken.find(token))?.accountId

const signIn = async ({
  options = { ...base, issuer: issuer.url },
  env = emptyHome(),
  visit = browser(),
}: { options?: LoginOptions; env?: NodeJS.ProcessEnv; visit?: (url: string) => Promise<string> } = {}) => {
  const lines: Array<string> = []
  const print = (line: string) => {
    lines.push(line)
    const [, page] = /go to:\n(\S+)/.exec(line) ?? []
    const [, devicePage, code] = /open (\S+) and enter the code (\S+)/.exec(line) ?? []
    if (page) void visit(page)
    if (devicePage && code) void enterDeviceCode(devicePage, code)
  }
  await login(options, { env, print })
  const source = storedLogin(API, env)
  assert(source)
  return { env, source, output: lines.join("\n") }
}

test.each([false, true])("signs in (device: %s), for one origin and the owner only", async (device) => {
  const { env, source, output } = await signIn({ options: { ...base, issuer: issuer.url, device } })
  const token = await source.get()
  expect(await accountOf(token)).toBe(ACCOUNT)
  expect(output + source.identity).not.toContain(token)
  const { path } = loginFile(API, env)
  expect([path, dirname(path)].map((entry) => statSync(entry).mode & 0o777)).toEqual([0o600, 0o700])
  expect(storedLogin(API, env, { api: "another" })).toBeUndefined()
  for (const other of ["http://api.example", `${API}:8443`]) expect(storedLogin(other, env)).toBeUndefined()
})

test("signs in and refreshes with a document's endpoints, which name no issuer", async () => {
  const endpoints = { authorization: `${issuer.url}/auth`, token: `${issuer.url}/token` }
  const { source } = await signIn({ options: { ...base, scopes: ["openid", "offline_access"], endpoints } })
  source.rejected(await source.get())
  expect(await accountOf(await source.get())).toBe(ACCOUNT)
  expect(issuer.grants).toEqual(["authorization_code", "refresh_token"])
})

test("a stray request does not end the sign-in", async () => {
  let stray = 0
  const visit = async (url: string) => {
    stray = (await fetch(`${redirectUri(url)}?code=x&state=other`)).status
    return browser()(url)
  }
  const { source } = await signIn({ visit })
  expect([stray, await accountOf(await source.get())]).toEqual([400, ACCOUNT])
})

test("a declined sign-in says so and stores nothing", async () => {
  const env = emptyHome()
  const visit = (url: string) =>
    browser()(
      `${redirectUri(url)}?error=access_denied&iss=${issuer.url}&state=${new URL(url).searchParams.get("state")}`,
    )
  await expect(signIn({ env, visit })).rejects.toThrow("access_denied")
  expect(storedLogin(API, env)).toBeUndefined()
})

test.each(["file:///sign-in", "nonsense"])("refuses the authorization endpoint %s", async (authorization) => {
  const endpoints = { authorization, token: `${issuer.url}/token` }
  await expect(signIn({ options: { ...base, endpoints } })).rejects.toThrow("must be an https URL")
})

test("refreshes once when the token is due, under the same identity", async () => {
  const { source } = await signIn()
  const [first, identity] = [await source.get(), source.identity]
  vi.setSystemTime(Date.now() + 590_000)
  const renewed = new Set(await Promise.all([source.get(), source.get(), source.get()]))
  source.rejected(first)
  expect([...renewed]).toEqual([await source.get()])
  expect(renewed).not.toContain(first)
  expect([source.identity, issuer.grants]).toEqual([identity, ["authorization_code", "refresh_token"]])
})

test("a later run renews, once, the token that an earlier one was refused", async () => {
  const { env, source } = await signIn()
  const refused = await source.get()
  source.rejected(refused)
  const renewed = await storedLogin(API, env)?.get()
  expect(renewed).not.toBe(refused)
  expect(await storedLogin(API, env)?.get()).toBe(renewed)
  expect(issuer.grants).toEqual(["authorization_code", "refresh_token"])
})

test("two processes that refresh at once spend the refresh token once", async () => {
  const { env, source } = await signIn()
  const dir = scratchFolder()
  const input = join(import.meta.dirname, "refresher.ts")
  await build({
    input,
    platform: "node",
    output: { dir, entryFileNames: "[name].mjs", chunkFileNames: "[name].mjs" },
  })
  const children = [1, 2].map(() => fork(join(dir, "refresher.mjs"), [API], { env, execArgv: [] }))
  const tokens = () => Promise.all(children.map(async (child) => String((await once(child, "message"))[0])))
  const [before] = await tokens()
  for (const child of children) child.send("go")
  const after = await tokens()

  const current = await source.get()
  expect(current).not.toBe(before)
  expect(after).toEqual([current, current])
  expect(issuer.grants).toEqual(["authorization_code", "refresh_token"])
  source.rejected(current)
  expect(await accountOf(await source.get())).toBe(ACCOUNT)
})

test("a running server follows a logout, and a new login under a new identity", async () => {
  const { env, source } = await signIn()
  const [token, identity] = [await source.get(), source.identity]
  source.rejected(token)
  await logout(API, { env, print: () => {} })
  expect(readdirSync(dirname(loginFile(API, env).path))).toEqual([])
  expect(await accountOf(token)).toBeUndefined()
  await expect(source.get()).rejects.toThrow("signed out")
  await signIn({ env })
  expect(await accountOf(await source.get())).toBe(ACCOUNT)
  expect(source.identity).not.toBe(identity)
})

test("a lapsed or damaged sign-in says to sign in again", async () => {
  const { env, source } = await signIn()
  vi.setSystemTime(Date.now() + 7_200_000)
  await expect(source.get()).rejects.toThrow(/invalid_grant.*countersign login/)
  writeFileSync(loginFile(API, env).path, '{"refreshToken": planted')
  await expect(source.get()).rejects.toThrow(/is damaged. Run countersign login again.$/)
})

test.each(["issuer", "endpoint"])("client credentials by %s are kept until due", async (by) => {
  const server = by === "issuer" ? { issuer: issuer.url } : { endpoints: { token: `${issuer.url}/token` } }
  const source = clientCredentials({ ...server, ...MACHINE_CLIENT, scopes: ["read"] })
  const [token] = await Promise.all([source.get(), source.get()])
  expect(await issuer.provider.ClientCredentials.find(await source.get())).toMatchObject({ scope: "read" })
  expect(issuer.grants).toHaveLength(1)
  vi.setSystemTime(Date.now() + 590_000)
  expect(await source.get()).not.toBe(token)
})

test("a wrong client secret is named, not shown", async () => {
  const source = clientCredentials({
    issuer: issuer.url,
    clientId: "machine",
    clientSecret: "planted",
    scopes: [],
  })
  const message = await source.get().catch(String)
  expect(message).toMatch(/invalid_client.*COUNTERSIGN_CLIENT_SECRET/)
  expect(message + source.identity).not.toContain("planted")
})
