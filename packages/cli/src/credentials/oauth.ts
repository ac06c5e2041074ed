import { isLoopback } from "@countersign/core"
import * as openid from "openid-client"
import { UsageError } from "../UsageError.ts"
import { renewalTime, type Token } from "./CredentialSource.ts"

export interface Endpoints {
  readonly token: string
  readonly authorization?: string | undefined
  readonly device?: string | undefined
}

/** An issuer whose endpoints are discovered, or the endpoints themselves. */
export type AuthorizationServer = { readonly issuer: string } | { readonly endpoints: Endpoints }

export interface OAuthClient {
  readonly clientId: string
  readonly clientSecret?: string | undefined
}

const TIMEOUT_SECONDS = 20
const ENDPOINTS = [
  "token_endpoint",
  "authorization_endpoint",
  "device_authorization_endpoint",
  "revocation_endpoint",
] as const

export const serverMetadata = async (server: AuthorizationServer): Promise<openid.ServerMetadata> => {
  if ("issuer" in server) return discover(server.issuer)
  const { token, authorization, device } = server.endpoints
  return {
    issuer: secureUrl(token).origin,
    token_endpoint: token,
    authorization_endpoint: authorization,
    device_authorization_endpoint: device,
  }
}

export const configure = (server: openid.ServerMetadata, client: OAuthClient): openid.Configuration => {
  for (const name of ENDPOINTS) if (server[name] !== undefined) secureUrl(server[name])
  const config = new openid.Configuration(server, client.clientId, {}, authentication(server, client))
  openid.allowInsecureRequests(config) // What is left of plain http is on loopback.
  config.timeout = TIMEOUT_SECONDS
  config[openid.customFetch] = fetchWithoutIdToken
  return config
}

export const accessToken = ({ access_token, expires_in }: openid.TokenEndpointResponse): Token => ({
  value: access_token,
  renewAt: expires_in ? renewalTime(Date.now() + expires_in * 1000) : undefined,
})

export const scopeParameter = (scopes: Iterable<string>): Record<string, string> => {
  const scope = [...scopes].join(" ")
  return scope ? { scope } : {}
}

/** Why a request failed. The server's free text and the error's cause are left out: they may quote a secret. */
export const reason = (error: unknown): string => {
  if (error instanceof openid.ResponseBodyError || error instanceof openid.AuthorizationResponseError)
    return JSON.stringify(error.error)
  if (error instanceof openid.WWWAuthenticateChallengeError)
    return JSON.stringify(error.cause[0]?.parameters.error ?? "invalid_client")
  if (!(error instanceof Error)) return "unknown error"
  if (error.cause instanceof Response) return `HTTP ${error.cause.status}, ${error.message}`
  return error instanceof TypeError && error.cause instanceof Error ? error.cause.message : error.message
}

const discover = async (issuer: string) => {
  const url = secureUrl(issuer)
  const options = { execute: [openid.allowInsecureRequests], timeout: TIMEOUT_SECONDS }
  const by = (algorithm: "oidc" | "oauth2") =>
    openid.discovery(url, "countersign", undefined, undefined, { ...options, algorithm })
  try {
    return (
      await by("oidc").catch((error: unknown) => by("oauth2").catch(() => Promise.reject(error)))
    ).serverMetadata()
  } catch (error) {
    throw new UsageError(`Cannot read the metadata of ${issuer}: ${reason(error)}. Check --token-issuer.`)
  }
}

const secureUrl = (address: string) => {
  const url = URL.parse(address)
  if (url?.username || url?.password)
    throw new UsageError(`Remove the credentials from the URL of ${url.host}.`)
  if (url?.protocol === "https:") return url
  if (url?.protocol === "http:" && isLoopback(url.host)) return url
  throw new UsageError(
    `The OAuth address ${JSON.stringify(address)} must be an https URL, or http on loopback.`,
  )
}

/** RFC 6749 makes Basic the default. The secret goes in the body only if the server says it has no Basic. */
const authentication = (server: openid.ServerMetadata, { clientSecret }: OAuthClient) => {
  if (!clientSecret) return openid.None()
  return server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") === false
    ? openid.ClientSecretPost(clientSecret)
    : openid.ClientSecretBasic(clientSecret)
}

/** We use no ID token, and the library would refuse one from a server known only by its endpoints. */
const fetchWithoutIdToken: openid.CustomFetch = async (url, options) => {
  const response = await fetch(url, options)
  const body: unknown = await response
    .clone()
    .json()
    .catch(() => undefined)
  return typeof body === "object" && body !== null && "id_token" in body
    ? Response.json({ ...body, id_token: undefined }, { status: response.status })
    : response
}
