import {
  type Account,
  type Credential,
  identityOf,
  InvalidSettings,
  type JsonObject,
} from "@countersign/core"
import {
  clientOf,
  isMachine,
  isSecureUrl,
  type ProviderAccess,
  type ScopeHierarchy,
  scopesOf,
  subjectOf,
  textOf,
} from "@countersign/oauth"
import * as Effect from "effect/Effect"
import { type Admitted, type Authenticator, bearerOf, fingerprint, NO_BEARER } from "../auth/Authenticator.ts"
import { asCredential, askApplication, type Connection, connected } from "../auth/Connection.ts"
import { type Refusal, unavailable } from "../Refusal.ts"
import type { Resource, ResourceKind } from "../resource/ProtectedResource.ts"
import { audienceFault, type AudienceOptions, tenantOf } from "./audience.ts"
import { type ExchangeTarget, tokenExchange } from "./exchange.ts"
import { introspect } from "./introspect.ts"
import { type Issuer, type IssuerOptions, makeIssuer } from "./Issuer.ts"
import { Kept } from "./Kept.ts"
import { InvalidToken, type Token } from "./Token.ts"

/** Which OAuth access tokens to accept, and whom they stand for. */
export interface AccessTokenOptions<Principal = unknown> extends AudienceOptions, ProviderAccess {
  /** The providers whose tokens are accepted. */
  readonly issuers: ReadonlyArray<string | IssuerOptions>
  /** For each scope, the others that it includes. */
  readonly implies?: ScopeHierarchy | undefined
  /** Asked on every request. Answering nothing refuses the token. */
  readonly principal?:
    | ((claims: JsonObject, resource: Resource) => Principal | undefined | Promise<Principal | undefined>)
    | undefined
  /** How the API is called. The caller's own token is never among the choices. */
  readonly upstream?:
    | WayToApi
    | { readonly connect: (principal: NoInfer<Principal>, claims: JsonObject) => Connection }
    | undefined
  /** With several APIs, how each is called, by its name. */
  readonly upstreams?: Readonly<Record<string, WayToApi>> | undefined
}

/** A `service` of `false` is for an API that takes no credential, and so cannot tell callers apart either. */
type WayToApi = { readonly exchange: ExchangeTarget } | { readonly service: string | Credential | false }

function accountsBy(way: WayToApi): (key: string, bearer: string, token: Token) => Account {
  if ("service" in way)
    return () => ({ credential: asCredential(way.service || undefined), sharesCredential: true })
  const exchanged = tokenExchange(way.exchange)
  return (...presented) => ({ credential: exchanged(...presented), sharesCredential: false })
}

interface Verified extends Token {
  readonly scopes: ReadonlySet<string>
  /** The caller, for the resource at which the token was last used. */
  last?: Admitted<never>
}

const JWT = /^eyJ[\w-]*\.[\w-]*\.[\w-]*$/

const invalid = (fault: string): Refusal => ({
  status: 401,
  message: `The access token ${fault}.`,
  oauth: { error: "invalid_token" },
})

function problemWith(
  { audience, tenantClaim, upstream, upstreams = {} }: Omit<AccessTokenOptions<never>, "principal">,
  issuers: ReadonlyArray<Issuer>,
  kind: ResourceKind,
): string | undefined {
  if (issuers.length === 0) return "Name at least one issuer."
  if (issuers.some(({ url, jwks }) => typeof jwks !== "object" && !isSecureUrl(jwks ?? url)))
    return "An issuer must be an https URL, or http on loopback, with no user name or password."
  if (kind === "unnamed" && audience === undefined)
    return "Tokens need an audience to be checked against. Set the resource's URL, or an audience."
  if (kind === "perHost" && audience !== undefined && tenantClaim === undefined)
    return "An audience that tenants share needs a tenant claim, or one tenant's token would work on every host."
  const targets = [upstream, ...Object.values(upstreams)].flatMap((way) =>
    way && "exchange" in way
      ? JSON.stringify([way.exchange.resource, way.exchange.audience, way.exchange.scope])
      : [],
  )
  if (new Set(targets).size < targets.length)
    return "Two APIs ask for the same token in their exchange, so one would get the other's. Give each a resource or an audience of its own."
  const clientless = targets.length > 0 && issuers.find(({ client }) => !client)
  return clientless ? `Token exchange needs a client id and secret for ${clientless.url}.` : undefined
}

/** OAuth access tokens: JWTs by their signature, and opaque ones by introspection. */
export function accessTokens<Principal = undefined>(
  options: AccessTokenOptions<Principal>,
): Authenticator<Principal> {
  const { upstream, principal: principalOf } = options
  const issuers = options.issuers.map((one) =>
    makeIssuer(typeof one === "string" ? { url: one } : one, options),
  )
  const only = upstream && !("connect" in upstream) ? accountsBy(upstream) : undefined
  const several = Object.entries(options.upstreams ?? {}).map(([api, way]) => [api, accountsBy(way)] as const)
  const connect = upstream && "connect" in upstream ? upstream.connect : undefined
  const kept = new Kept<Verified>()

  async function verify(bearer: string): Promise<Verified> {
    const token = await (JWT.test(bearer) ? (await import("./jwt.ts")).verifyJwt : introspect)(
      bearer,
      issuers,
    )
    const { claims, until } = token
    if (until <= Date.now()) throw new InvalidToken("has expired")
    if (!textOf(claims.sub) && !clientOf(claims))
      throw new InvalidToken("names neither a subject nor a client")
    if (claims.cnf !== undefined) throw new InvalidToken("is bound to a key, which this server cannot check")
    return { ...token, scopes: scopesOf(claims, options.implies) }
  }

  function verified(key: string, bearer: string): Effect.Effect<Verified, Refusal> {
    const known = kept.get(key)
    if (known) return Effect.succeed(known)
    return Effect.tryPromise({
      try: () => kept.load(key, () => verify(bearer)),
      catch: (error) =>
        error instanceof InvalidToken
          ? invalid(error.message)
          : unavailable("The token's issuer is unavailable. Try again shortly.", error),
    })
  }

  function callerOf(key: string, bearer: string, token: Verified, resource: Resource): Admitted<never> {
    const { claims, scopes } = token
    const [issuer, subject, client] = [
      textOf(claims.iss) ?? token.issuer.url,
      textOf(claims.sub),
      clientOf(claims),
    ]
    const tenant = tenantOf(claims, options) ?? resource.tenantHost
    const facts = [issuer, subject, client, tenant, resource.url]
    const caller = {
      label: textOf(claims.email) ?? textOf(claims.preferred_username) ?? textOf(claims.name),
      ...only?.(key, bearer, token),
      atApis: Object.fromEntries(several.map(([api, accountOf]) => [api, accountOf(key, bearer, token)])),
      identity: identityOf(subject ?? `client:${client}`, facts),
      scopes,
      person: isMachine(claims) ? undefined : { issuer, subject: subjectOf(claims) ?? "", tenant },
      resource: resource.url,
    }
    return { caller, account: fingerprint(JSON.stringify(facts)), oauth: true }
  }

  const withPrincipal = Effect.fnUntraced(function* (
    admitted: Admitted<never>,
    claims: JsonObject,
    at: Resource,
  ) {
    const principal = (yield* askApplication(() => principalOf?.(claims, at))) as Principal
    if (principalOf && !principal) return yield* Effect.fail(invalid("is not accepted by this application"))
    const connection = connect && connected(connect(principal, claims))
    return { ...admitted, caller: { ...admitted.caller, ...connection, principal } }
  })

  return {
    check(kind) {
      const message = problemWith(options, issuers, kind)
      if (message) throw new InvalidSettings({ message })
    },
    authenticate(request, resource) {
      const bearer = bearerOf(request)
      if (bearer === undefined) return Effect.fail(NO_BEARER)
      const key = fingerprint(bearer)
      return Effect.flatMap(verified(key, bearer), (token): Effect.Effect<Admitted<Principal>, Refusal> => {
        const fault = audienceFault(token.claims, resource, options)
        if (fault) return Effect.fail(invalid(fault))
        if (!token.last || token.last.caller.resource !== resource.url)
          token.last = callerOf(key, bearer, token, resource)
        return principalOf || connect
          ? withPrincipal(token.last, token.claims, resource)
          : Effect.succeed(token.last)
      })
    },
  }
}
