import { type Fetch, isList, isObject, type JsonObject, messageOf } from "@countersign/core"
import { isSecureUrl } from "../origins.ts"

export interface IssuerOptions {
  readonly url: string
  /** Its keys, or their address, for an issuer without discovery. */
  readonly jwks?: string | { readonly keys: ReadonlyArray<object> } | undefined
  /** Our client there, for introspection and token exchange. */
  readonly client?: { readonly id: string; readonly secret: string } | undefined
  /** Among several issuers, the one that is asked about opaque tokens. No other is shown them. */
  readonly introspects?: boolean | undefined
}

export interface IssuerAccess {
  /** For every request to an issuer. */
  readonly fetch?: Fetch | undefined
  readonly timeoutMs?: number | undefined
}

/** We could not learn what the issuer thinks. The message holds no token and none of the issuer's own text. */
export class IssuerUnavailable extends Error {}

export interface IssuerReply {
  readonly status: number
  /** Absent when the answer is no JSON object. */
  readonly body: JsonObject | undefined
}

type Endpoint = "jwks_uri" | "introspection_endpoint" | "token_endpoint"

export interface Issuer extends IssuerOptions {
  get(url: string): Promise<IssuerReply>
  /** Nothing when the issuer has no such endpoint. */
  endpoint(name: Endpoint): Promise<string | undefined>
  /** Sends a form as our client. */
  post(url: string, form: Readonly<Record<string, string>>): Promise<IssuerReply>
}

const TIMEOUT_MS = 5000
const METADATA_LIFETIME_MS = 3_600_000

export const withoutSlash = (url: string): string => (url.endsWith("/") ? url.slice(0, -1) : url)

function jsonObjectOf(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text)
    return isObject(value) ? value : undefined
  } catch {
    return undefined
  }
}

export function makeIssuer(options: IssuerOptions, access: IssuerAccess): Issuer {
  const base = withoutSlash(options.url)
  let discovered: { readonly metadata: Promise<JsonObject>; readonly until: number } | undefined

  async function send(url: string, init: RequestInit): Promise<IssuerReply> {
    if (!isSecureUrl(url))
      throw new IssuerUnavailable(`The issuer ${base} names an endpoint that is not https.`)
    try {
      const signal = AbortSignal.timeout(access.timeoutMs ?? TIMEOUT_MS)
      const response = await (access.fetch ?? fetch)(url, { ...init, redirect: "manual", signal })
      return { status: response.status, body: jsonObjectOf(await response.text()) }
    } catch (error) {
      const reason = error instanceof TypeError && error.cause ? error.cause : error
      throw new IssuerUnavailable(`${url} did not answer: ${messageOf(reason)}`)
    }
  }

  const get = (url: string) => send(url, { headers: { accept: "application/json" } })

  async function discover(): Promise<JsonObject> {
    const { origin } = new URL(base)
    for (const url of [
      `${base}/.well-known/openid-configuration`,
      `${origin}/.well-known/oauth-authorization-server${withoutSlash(new URL(base).pathname)}`,
    ]) {
      const { status, body } = await get(url)
      if (status !== 200 || typeof body?.issuer !== "string") continue
      if (withoutSlash(body.issuer) === base) return body
      throw new IssuerUnavailable(`${url} describes another issuer, ${JSON.stringify(body.issuer)}.`)
    }
    throw new IssuerUnavailable(`The issuer ${base} gave neither OpenID nor RFC 8414 metadata.`)
  }

  function metadata(): Promise<JsonObject> {
    if (discovered && Date.now() < discovered.until) return discovered.metadata
    discovered = { metadata: discover(), until: Date.now() + METADATA_LIFETIME_MS }
    discovered.metadata.catch(() => (discovered = undefined))
    return discovered.metadata
  }

  return {
    ...options,
    get,
    async endpoint(name) {
      const url = (await metadata())[name]
      return typeof url === "string" ? url : undefined
    },
    async post(url, form) {
      const { id = "", secret = "" } = options.client ?? {}
      const methods = (await metadata()).token_endpoint_auth_methods_supported
      const headers: Record<string, string> = {
        accept: "application/json",
        "content-type": "application/x-www-form-urlencoded",
      }
      // RFC 6749 makes Basic the default. The secret goes in the body only if the issuer says it has no Basic.
      const inBody = isList(methods) && !methods.includes("client_secret_basic")
      if (!inBody) headers.authorization = `Basic ${btoa([id, secret].map(encodeURIComponent).join(":"))}`
      const body = new URLSearchParams(inBody ? { ...form, client_id: id, client_secret: secret } : form)
      return send(url, { method: "POST", headers, body: body.toString() })
    },
  }
}
