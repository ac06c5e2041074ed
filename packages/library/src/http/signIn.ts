// Turns `signIn`, of the server and of each API, into the providers at which people have accounts.
import { fixedCredential, invalidSettings } from "@countersign/core"
import { type AccountOptions, CALLBACK, callbackOf, pagesAt, type TeamSignIn } from "@countersign/http"
import {
  checkSignInProvider,
  isSecureUrl,
  type SignInProvider,
  signInProvider,
  type SignInProviderOptions,
} from "@countersign/oauth"
import { fetchThrough, fetchWithLookup } from "@countersign/openapi"
import { apisOf } from "../apis.ts"
import type { HandlerOptions } from "./options.ts"

/** A refresh whose answer we gave up on may have spent the person's token, so a provider gets long. */
const TIMEOUT_MS = 15_000

type Given = Pick<
  HandlerOptions,
  "signIn" | "apis" | "protectedResource" | "confirmations" | "ca" | "proxy"
> & { readonly auth?: unknown; readonly authenticate?: unknown }

export type Sites = Omit<AccountOptions, "pages">

function siteOf<Api extends string | undefined>(
  server: Given,
  options: SignInProviderOptions,
  api: Api,
  identifies: boolean,
) {
  checkSignInProvider(options, identifies)
  const { ca = server.ca, proxy = server.proxy } = (api && server.apis?.[api]) || {}
  return {
    api,
    options,
    provider: signInProvider(options, { fetch: fetchThrough({ ca, proxy }), timeoutMs: TIMEOUT_MS }),
  }
}

function teamOf(options: Given, signIn: NonNullable<Given["signIn"]>): TeamSignIn {
  const { protectedResource, confirmations, apis } = options
  const { allow, services = {}, api, offline = false } = signIn
  const resource = protectedResource && "resource" in protectedResource ? protectedResource.resource : ""
  if (!isSecureUrl(resource) || resource.includes("?"))
    throw invalidSettings(
      "Sign-in needs --resource (protectedResource.resource): the endpoint's public URL, on https or else on loopback, such as https://mcp.example.com/mcp.",
    )
  if (protectedResource?.issuers?.length)
    throw invalidSettings(
      "With signIn alone this server is the issuer, so leave out protectedResource.issuers, or give auth.",
    )
  if (confirmations?.approvalClient)
    throw invalidSettings(
      "The sign-in serves the approval page too, so leave out COUNTERSIGN_APPROVAL_CLIENT_ID (confirmations.approvalClient).",
    )
  const names = Object.keys(apis ?? {})
  const stray = [api, ...Object.keys(services)].find((name) => name !== undefined && !names.includes(name))
  if (stray !== undefined) throw invalidSettings(`signIn names ${stray}, which is none of apis.`)
  for (const [name, own] of apisOf(options))
    if ([own.signIn, name === api, name in services].filter(Boolean).length !== 1)
      throw invalidSettings(
        `The API ${name} needs exactly one way to a credential: a signIn of its own, being signIn.api, or an entry of signIn.services.`,
      )
  if (Object.keys(services).length > 0 && !allow)
    throw invalidSettings(
      `Everyone who can sign in at ${signIn.provider} would reach ${Object.keys(services).join(" and ")} as the server. Say who may, with --sign-in-allow (signIn.allow).`,
    )
  const accounts = Object.entries(services).map(([name, service]) => [
    name,
    {
      credential: typeof service === "string" ? fixedCredential(service) : service || undefined,
      sharesCredential: true,
    },
  ])
  return {
    ...siteOf(options, signIn, apis ? api : "", true),
    resource,
    allow,
    offline,
    services: Object.fromEntries(accounts),
  }
}

/** Nothing for a server that keeps nobody's tokens. Throws `InvalidSettings`. */
export function sitesOf(options: Given): Sites | undefined {
  const { signIn, auth, authenticate, ca, proxy } = options
  const knowsCallers = Boolean(auth ?? authenticate)
  if (signIn && knowsCallers && options.apis)
    throw invalidSettings(
      "These callers are known without it, so put --sign-in (signIn) under the API that it is for.",
    )
  if (signIn && knowsCallers && (signIn.allow ?? signIn.services))
    throw invalidSettings(
      "Their issuer decides who these callers are, so leave out --sign-in-allow (signIn.allow).",
    )
  const further = [
    ...apisOf(options).flatMap(([api, own]) => (own.signIn ? [siteOf(options, own.signIn, api, false)] : [])),
    ...(signIn && knowsCallers ? [siteOf(options, signIn, "", false)] : []),
  ]
  const team = signIn && !knowsCallers ? teamOf(options, signIn) : undefined
  return team || further.length > 0
    ? { team, further, fetchAt: (lookup) => fetchWithLookup({ ca, proxy }, lookup) }
    : undefined
}

/** A provider of a server's, and what its OAuth application must allow. */
export interface SignInSite {
  /** Our client there. */
  readonly provider: SignInProvider
  /** Where the provider is to send people back. */
  readonly redirectUri: string
  /** Whether it must say who people are, by ID tokens. */
  readonly needsIdTokens: boolean
  /** Whether any account there lets its holder into this server. */
  readonly isForAll: boolean
}

/** The providers that these options name with `signIn`. Throws `InvalidSettings`. */
export function signInSitesOf<Principal, Services>(
  options: HandlerOptions<Principal, Services>,
): Array<SignInSite> {
  const { team, further = [] } = sitesOf(options) ?? {}
  const { protectedResource } = options
  const pages = pagesAt(
    protectedResource && "resource" in protectedResource
      ? protectedResource.resource
      : "<each host's endpoint>",
  )
  const connected = further.map(({ provider, api }) => ({
    provider,
    redirectUri: `${pages}/${callbackOf(api)}`,
    needsIdTokens: false,
    isForAll: false,
  }))
  if (!team) return connected
  const { provider, allow } = team
  return [
    { provider, redirectUri: `${pages}/${CALLBACK}`, needsIdTokens: !provider.asksWhoAmI, isForAll: !allow },
    ...connected,
  ]
}
