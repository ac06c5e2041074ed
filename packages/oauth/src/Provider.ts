// Finds a provider's endpoints, and is the only way to them.
import { isLoopback, isObject, type JsonObject, messageOf } from "@countersign/core"
import type { ProviderAccess, ProviderAddress, ProviderMetadata } from "./types.ts"

const TIMEOUT_MS = 5000
const METADATA_LIFETIME_MS = 3_600_000

/** The provider refused, or did not answer as it should. The message holds no secret. */
export class OAuthError extends Error {
  /** The provider's own word, such as `invalid_grant`, if it refused. */
  readonly code: string | undefined

  readonly status: number | undefined

  constructor(message: string, code?: string, status?: number) {
    super(message)
    this.code = code
    this.status = status
  }
}

export interface ProviderReply {
  readonly status: number
  /** Absent when the answer is no JSON object. */
  readonly body: JsonObject | undefined
}

export interface Provider {
  /** Whether its metadata is its own word, and not only the endpoints that we were given. */
  readonly isDiscovered: boolean
  /** Kept for an hour. */
  metadata(): Promise<ProviderMetadata>
  /** Only to https or loopback, within the time limit, and following no redirect. */
  send(url: string, init?: RequestInit): Promise<ProviderReply>
}

export const withoutSlash = (url: string): string => (url.endsWith("/") ? url.slice(0, -1) : url)

export function isSecureUrl(text: string): boolean {
  const url = URL.parse(text)
  if (!url || url.username || url.password) return false
  return url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url.host))
}

/** Throws an `OAuthError`, which never repeats a password in the address. */
export function secureUrl(address: string): URL {
  const url = URL.parse(address)
  if (url && isSecureUrl(address)) return url
  throw new OAuthError(
    url?.username || url?.password
      ? `Remove the credentials from the URL of ${url.host}`
      : `The OAuth address ${JSON.stringify(address)} must be an https URL, or http on loopback`,
  )
}

export function jsonObjectOf(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text)
    return isObject(value) ? value : undefined
  } catch {
    return undefined
  }
}

/** Entra's `common` and `organizations` stand for whichever tenant signs in. */
const isSameIssuer = (named: string, asked: string) =>
  [asked, asked.replace(/\/(common|organizations)\//, "/{tenantid}/")].includes(withoutSlash(named))

async function discover(issuer: string, send: Provider["send"]): Promise<ProviderMetadata> {
  const base = withoutSlash(issuer)
  const { origin, pathname } = secureUrl(base)
  for (const url of [
    `${base}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${withoutSlash(pathname)}`,
  ]) {
    const { status, body } = await send(url)
    if (status !== 200 || typeof body?.issuer !== "string") continue
    if (isSameIssuer(body.issuer, base)) return { ...body, issuer: body.issuer }
    throw new OAuthError(`${url} describes another issuer, ${JSON.stringify(body.issuer)}`)
  }
  throw new OAuthError(`The issuer ${base} gave neither OpenID nor RFC 8414 metadata`)
}

export function makeProvider(address: ProviderAddress, access: ProviderAccess = {}): Provider {
  let discovered: { readonly metadata: Promise<ProviderMetadata>; readonly until: number } | undefined

  async function send(url: string, init: RequestInit = { headers: { accept: "application/json" } }) {
    secureUrl(url)
    try {
      const signal = AbortSignal.timeout(access.timeoutMs ?? TIMEOUT_MS)
      const response = await (access.fetch ?? fetch)(url, { ...init, redirect: "manual", signal })
      return { status: response.status, body: jsonObjectOf(await response.text()) }
    } catch (error) {
      const reason = error instanceof TypeError && error.cause ? error.cause : error
      throw new OAuthError(`${url} did not answer: ${messageOf(reason)}`)
    }
  }

  async function metadata(): Promise<ProviderMetadata> {
    if ("metadata" in address) return address.metadata
    if ("endpoints" in address) {
      const { token, authorization, device } = address.endpoints
      return {
        issuer: secureUrl(token).origin,
        token_endpoint: token,
        authorization_endpoint: authorization,
        device_authorization_endpoint: device,
      }
    }
    if (discovered && Date.now() < discovered.until) return discovered.metadata
    discovered = { metadata: discover(address.issuer, send), until: Date.now() + METADATA_LIFETIME_MS }
    discovered.metadata.catch(() => (discovered = undefined))
    return discovered.metadata
  }

  return { isDiscovered: "issuer" in address, metadata, send }
}
