import { hash, randomBytes } from "node:crypto"
import {
  type JsonObject,
  type KeptRecord,
  Ledger,
  makeLedger,
  makeMemoryStore,
  type RecordStore,
} from "@countersign/core"
import { connectClient, fakeApi } from "@countersign/testing"
import { Layer } from "effect"
import { onTestFinished, vi } from "vitest"
import { documentOf } from "../../../openapi/test/support.ts"
import type { CountersignHandler, HandlerOptions } from "../../src/index.ts"
import { browserOn } from "../browser.ts"
import { handlerFor } from "../support.ts"
import { plainProvider } from "./plainProvider.ts"

export const RESOURCE = "https://mcp.example/mcp"
export const REDIRECT = "http://127.0.0.1:5555/callback"
export const ACCOUNTS = `${RESOURCE}/approvals/accounts`

export const openapi = documentOf({
  "GET /me": { operationId: "me" },
  "POST /rooms": { operationId: "add", "x-effect": "create" },
  "DELETE /rooms/{id}": {
    operationId: "remove",
    parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }],
  },
})

export type Provider = Awaited<ReturnType<typeof plainProvider>>

/** An API that knows the provider's tokens, and says whose it was sent. */
export const apiOf = (provider: Provider) =>
  fakeApi(({ headers }) => {
    const person = provider.personOf(headers.authorization)
    return person ? { person } : new Response(null, { status: 401 })
  })

/** Moves the clock of this process on. */
export function later(seconds: number): void {
  const now = Date.now()
  vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true, now: now + seconds * 1000 })
  onTestFinished(() => void vi.useRealTimers())
}

/** Two replicas that take requests in turn, the provider at which people sign in, and its API. */
export async function deployment(more: (provider: Provider) => HandlerOptions = () => ({})) {
  const provider = await plainProvider()
  const [api, store, written] = [apiOf(provider), makeMemoryStore(), new Array<string>()]
  const noted = (record: KeptRecord) => (written.push(JSON.stringify(record)), record)
  const records: RecordStore = {
    ...store.records,
    put: (record) => store.records.put(noted(record)),
    swap: (record, expected) => store.records.swap(noted(record), expected),
  }
  const ledger = Layer.succeed(Ledger, makeLedger({ ...store, records }, { kind: "replicas" }))
  const [defects, notices] = [new Array<unknown>(), new Array<string>()]
  let replicas: Array<CountersignHandler> = []
  let turn = 0

  const firstKey = randomBytes(32)
  async function restart(keys = [firstKey], changed: HandlerOptions = {}) {
    await Promise.all(replicas.map((one) => one.close()))
    const options = { ...more(provider), ...changed }
    replicas = [1, 2].map(
      () =>
        handlerFor({
          ...(!options.apis && { openapi, baseUrl: api.baseUrl, fetch: api.fetch }),
          path: "/mcp",
          protectedResource: { resource: RESOURCE },
          signIn: provider.options,
          observers: [{ onDefect: (cause) => defects.push(cause), onNotice: (text) => notices.push(text) }],
          ...options,
          confirmations: { keys, ledger, ...options.confirmations },
        }).handler,
    )
    await Promise.all(replicas.map(({ ready }) => ready))
  }
  await restart()

  const server = { fetch: (request: Request) => (replicas[turn++ % 2] as CountersignHandler).fetch(request) }
  const ask = (url: string | URL, init?: RequestInit) => server.fetch(new Request(url, init))
  const post = async (route: string, body: string | URLSearchParams, headers = {}) => {
    const response = await ask(`${RESOURCE}/oauth/${route}`, { method: "POST", body, headers })
    return Object.assign((await response.json()) as Record<string, string | undefined>, {
      status: response.status,
    })
  }
  const register = (metadata: JsonObject = {}) =>
    post(
      "register",
      JSON.stringify({
        client_name: "Helper",
        redirect_uris: [REDIRECT],
        token_endpoint_auth_method: "none",
        ...metadata,
      }),
    )
  const token = (form: Record<string, string | undefined>, route = "token") =>
    post(route, new URLSearchParams(JSON.parse(JSON.stringify(form))))

  /** A person's browser. It stops at an address of a client's, or at any that `stopsAt` matches. */
  function browserOf(account: string, stopsAt = /^$/) {
    const reached: Array<URL> = []
    const send = async (request: Request) => {
      const { url } = request
      const isClients =
        !url.startsWith("https://mcp.example/") &&
        (url.includes(":5555/") || !url.startsWith("http://127.0.0.1:"))
      if (isClients || stopsAt.test(url)) return (reached.push(new URL(url)), new Response("stopped"))
      return url.startsWith("http:") ? fetch(request) : server.fetch(request)
    }
    return { ...browserOn(send, new Map([["account", account]])), reached }
  }

  /** What a client does to begin a sign-in, and to finish it. */
  async function attempt(given: Record<string, string> = {}) {
    const client_id = given.client_id ?? (await register()).client_id ?? ""
    const code_verifier = randomBytes(32).toString("base64url")
    const query = new URLSearchParams({
      client_id,
      response_type: "code",
      redirect_uri: REDIRECT,
      state: "its-state",
      resource: RESOURCE,
      code_challenge: hash("sha256", code_verifier, "base64url"),
      code_challenge_method: "S256",
      ...given,
    })
    const redeem = (code: string | null | undefined, changed: Record<string, string | undefined> = {}) =>
      token({
        grant_type: "authorization_code",
        code: code ?? "",
        client_id,
        code_verifier,
        redirect_uri: query.get("redirect_uri") ?? "",
        ...changed,
      })
    return { client_id, url: `${RESOURCE}/oauth/authorize?${query.toString()}`, redeem }
  }

  /** Opens the consent page and answers it. */
  async function consent(browser: ReturnType<typeof browserOf>, url: string, decision = "approve") {
    const asked = await browser.visit(url)
    const shown = await browser.visit(asked.url, { decision, csrf: asked.csrf })
    return { asked, shown, code: browser.reached.at(-1)?.searchParams.get("code") }
  }

  const statusOf = async (bearer: string | undefined) =>
    (
      await ask(RESOURCE, {
        method: "POST",
        headers: {
          authorization: `Bearer ${bearer}`,
          "content-type": "application/json",
          accept: "application/json, text/event-stream",
        },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
      })
    ).status

  /** One assistant of a person's, signed in. */
  async function signIn(account: string, given: Record<string, string> = {}) {
    const [browser, { url, redeem, client_id }] = [browserOf(account), await attempt(given)]
    const { access_token, refresh_token } = await redeem((await consent(browser, url)).code)
    const { call, confirm } = await connectClient(server, { token: access_token, url: RESOURCE })
    return {
      browser,
      access_token,
      refresh_token,
      client_id,
      confirm,
      call: async (name: string, args?: JsonObject) => (await call(name, args)).structured,
      refresh: (using = refresh_token) =>
        token({ grant_type: "refresh_token", refresh_token: using, client_id }),
      /** On each replica. */
      statuses: async () => [await statusOf(access_token), await statusOf(access_token)],
    }
  }

  const serves = (path: string) => replicas[0]?.serves(path)
  return {
    provider,
    api,
    written,
    defects,
    notices,
    firstKey,
    server,
    serves,
    restart,
    ask,
    register,
    token,
    browserOf,
    attempt,
    consent,
    statusOf,
    signIn,
  }
}
