import type { JsonObject } from "@countersign/core"
import { fakeApi, type Respond, sharedConfirmations } from "@countersign/testing"
import { afterAll, beforeAll } from "vitest"
import { documentOf } from "../../openapi/test/support.ts"
import { type Issuer, startIssuer } from "../../testing/test/issuer.ts"
import type { HandlerOptions } from "../src/index.ts"
import { browserOn } from "./browser.ts"
import { handlerFor } from "./support.ts"

export const RESOURCE = "http://localhost/mcp"
const CLIENT = { id: "page", secret: "s3cret", tenantClaim: "tenant" }

const PEOPLE = {
  caller: { groups: ["ops"], email: "caller@example.com", email_verified: true },
  operator: { groups: ["staff", "ops"], email: "operator@example.com" },
  "operator-2": { groups: "ops" },
  lead: { email: "Lead@example.com", email_verified: true },
  unverified: { email: "lead@example.com", email_verified: false },
  outsider: { groups: ["staff"] },
  foreigner: { groups: ["ops"] },
}

export const openapi = documentOf({
  "DELETE /rooms/{id}": {
    operationId: "remove",
    parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }],
  },
  "POST /rooms": { operationId: "add" },
})

export const OPS = { match: "remove", approvers: { groups: ["ops"] } }
export const room = (id: string) => ({ path: { id } })

/** Starts an issuer for the file's tests, and gives a way to make servers for the people whom it knows. */
export function useTeam() {
  let issuer: Issuer
  beforeAll(async () => {
    const redirect_uris = [`${RESOURCE}/approvals/callback`]
    issuer = await startIssuer("jwt", [{ client_id: CLIENT.id, client_secret: CLIENT.secret, redirect_uris }])
    for (const [name, claims] of Object.entries(PEOPLE)) {
      issuer.claims.set(name, claims)
      issuer.tenants.set(name, name === "foreigner" ? "hotel-2" : "hotel-1")
    }
  })
  afterAll(() => issuer.close())

  return async (options: HandlerOptions = {}, respond?: Respond) => {
    const api = fakeApi(respond)
    const { handler, connect, audit, defects } = handlerFor({
      openapi,
      baseUrl: api.baseUrl,
      fetch: api.fetch,
      path: "/mcp",
      rules: [OPS],
      callTimeoutMs: 600,
      protectedResource: { resource: RESOURCE, issuers: [issuer.url] },
      // A bearer is a person's name, and the client that they use.
      authenticate({ headers }) {
        const binding = headers.get("authorization")?.slice("Bearer ".length) ?? ""
        const [subject = ""] = binding.split("/")
        return { binding, name: subject, person: { issuer: issuer.url, subject, tenant: "hotel-1" } }
      },
      ...options,
      confirmations: { ...sharedConfirmations(), approvalClient: CLIENT, ...options.confirmations },
    })
    const as = (account: keyof typeof PEOPLE) =>
      browserOn(
        (request) => (request.url.startsWith(RESOURCE) ? handler.fetch(request) : fetch(request)),
        new Map([["account", account]]),
      )
    const conversation = async (token = "caller/app") => {
      const { call } = await connect({ token, url: RESOURCE })
      return async (name: string, args?: JsonObject) => (await call(name, args)).structured
    }
    const call = await conversation()
    async function ask(name = "remove", args: JsonObject = room("1")) {
      const asked = await call(name, args)
      const { approval_url, confirmation_token, plan } = asked
      const repeat = () => call(name, { ...args, confirmation_token })
      return { asked, link: approval_url as string, id: (plan as { id: string } | undefined)?.id, repeat }
    }
    const writes = () => api.requests.filter(({ method }) => method !== "GET").length
    return { issuer, as, ask, call, conversation, writes, audit, defects, close: () => handler.close() }
  }
}
