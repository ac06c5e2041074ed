import { hash, randomUUID } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import { setTimeout as pause } from "node:timers/promises"
import { onTestFinished } from "vitest"

const PEOPLE: Readonly<Record<string, object>> = {
  first: { id: 1, login: "first", team: "ops" },
  second: { id: 2, login: "second", team: "sales" },
  nameless: { login: "nameless" },
}

/**
 * A provider of GitHub's kind: no discovery, no ID tokens, and a refusal has status 200. A refresh token works once,
 * and its use ends the access token that came with it. It signs in whoever the browser's `account` cookie names.
 */
export async function plainProvider() {
  const codes = new Map<string, { person: string; challenge: string | null; redirect: string | null }>()
  const [access, refresh] = [new Map<string, string>(), new Map<string, { person: string; access: string }>()]
  const state = {
    lifetime: 3600 as number | undefined,
    people: { ...PEOPLE },
    isDown: false,
    /** What each answer of the token endpoint waits for. */
    delay: Promise.resolve(),
    refreshes: 0,
    issued: [] as Array<string>,
  }

  function tokensFor(person: string) {
    const [access_token, refresh_token] = [`at-${randomUUID()}`, `rt-${randomUUID()}`]
    access.set(access_token, person)
    refresh.set(refresh_token, { person, access: access_token })
    state.issued.push(access_token, refresh_token)
    return {
      access_token,
      token_type: "bearer",
      ...(state.lifetime && { refresh_token, expires_in: state.lifetime }),
    }
  }

  async function exchange(form: URLSearchParams): Promise<object> {
    await state.delay
    if (form.get("client_secret") !== "s3cret") return { error: "incorrect_client_credentials" }
    if (form.get("grant_type") === "refresh_token") {
      state.refreshes++
      const old = refresh.get(form.get("refresh_token") ?? "")
      refresh.delete(form.get("refresh_token") ?? "")
      await pause(50)
      if (!old) return { error: "bad_refresh_token" }
      access.delete(old.access)
      return tokensFor(old.person)
    }
    const code = codes.get(form.get("code") ?? "")
    codes.delete(form.get("code") ?? "")
    const challenge = hash("sha256", form.get("code_verifier") ?? "", "base64url")
    const fits = code?.challenge === challenge && code.redirect === form.get("redirect_uri")
    return fits ? tokensFor(code.person) : { error: "bad_verification_code" }
  }

  const personOf = (authorization = "") => access.get(authorization.replace("Bearer ", ""))
  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? "", "http://provider")
    const json = (body: unknown, status = 200) =>
      void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body))
    if (state.isDown) return json({}, 503)
    if (pathname === "/user") {
      const person = personOf(request.headers.authorization)
      return person ? json(state.people[person]) : json({}, 401)
    }
    if (request.method === "POST")
      return void text(request).then(async (body) => json(await exchange(new URLSearchParams(body))))
    const [code, redirect] = [randomUUID(), query.get("redirect_uri")]
    const person = /account=(\w+)/.exec(request.headers.cookie ?? "")?.[1] ?? ""
    codes.set(code, { person, redirect, challenge: query.get("code_challenge") })
    response.writeHead(303, { location: `${redirect}?code=${code}&state=${query.get("state")}` }).end()
  }).listen(0, "127.0.0.1")
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, "listening")
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

  return Object.assign(state, {
    url,
    personOf,
    /** As a person does on the provider's own page of applications. */
    revokeAll: () => [access, refresh].forEach((tokens) => tokens.clear()),
    options: {
      provider: url,
      clientId: "countersign",
      clientSecret: "s3cret",
      authorizationEndpoint: `${url}/login/oauth/authorize`,
      tokenEndpoint: `${url}/login/oauth/access_token`,
      whoAmI: `${url}/user`,
    },
  })
}
