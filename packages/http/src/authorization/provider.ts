// `oidc-provider`, set up as a plain OAuth server for one resource. Browsers never reach it: we ask it for them.
import { generateKeyPairSync } from "node:crypto"
import { IncomingMessage, ServerResponse } from "node:http"
import { Socket } from "node:net"
import type { Fetch, JsonObject } from "@countersign/core"
import { withoutSlash } from "@countersign/oauth"
import type { Configuration } from "oidc-provider"
import { InvalidTarget } from "oidc-provider/lib/helpers/errors.js"
import { Provider } from "oidc-provider/lib/provider.js"
import { LINK_MS } from "../accounts/links.ts"
import { issuerOf, oauthPathAt, OWN_SCOPE } from "./addresses.ts"
import type { Storage } from "./storage.ts"

export const CONSENT_SECONDS = 900

const LIFETIMES = {
  AccessToken: 3600,
  AuthorizationCode: 60,
  // An assistant that is not used for this long must sign in again.
  RefreshToken: 30 * 86_400,
  Grant: LINK_MS / 1000,
  Interaction: CONSENT_SECONDS,
  Session: CONSENT_SECONDS,
}

export const ROUTES = {
  authorization: "/authorize",
  token: "/token",
  registration: "/register",
  revocation: "/revoke",
}

/** As a native application, a client may use any loopback port, https or a scheme of its own, and no plain http. */
const CLIENT_DEFAULTS = {
  application_type: "native",
  grant_types: ["authorization_code", "refresh_token"],
  response_types: ["code"],
  id_token_signed_response_alg: "ES256",
} satisfies Configuration["clientDefaults"]

export interface ProviderParts {
  readonly resource: string
  readonly storage: Storage
  readonly fetch: Fetch
  readonly takesDocuments: boolean
  /** Whether the link that a grant was made on still stands. */
  readonly isSignedIn: (accountId: string) => Promise<boolean>
  readonly consentPageOf: (uid: string) => string
  readonly onDefect: (error: unknown) => void
}

export interface Asked {
  readonly method: string
  /** One of `ROUTES`, with its query. */
  readonly url: string
  readonly headers?: Readonly<Record<string, string | undefined>>
  readonly body?: string
}

export interface Answered {
  readonly status: number
  readonly location: string | undefined
  readonly challenge: string | undefined
  readonly body: JsonObject | undefined
}

export interface OwnProvider {
  readonly models: Pick<Provider, "AccessToken" | "Client" | "Grant" | "Interaction">
  ask(asked: Asked): Promise<Answered>
  /** Ends an authorization whose interaction has its result. It answers with the redirect to the client. */
  resume(uid: string): Promise<Answered>
}

const isSameUrl = (a: string, b: string) => withoutSlash(new URL(a).href) === withoutSlash(new URL(b).href)

const configurationOf = ({
  resource,
  storage,
  fetch,
  takesDocuments,
  isSignedIn,
  consentPageOf,
}: ProviderParts): Configuration => ({
  adapter: storage.adapterOf,
  fetch: (url, init) => fetch(url as string, init ?? {}),
  routes: ROUTES,
  ttl: LIFETIMES,
  // It demands a signing key, though our tokens are opaque and nothing is signed.
  jwks: { keys: [generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" })] },
  responseTypes: ["code"],
  clientAuthMethods: ["none", "client_secret_basic", "client_secret_post"],
  clientDefaults: CLIENT_DEFAULTS,
  pkce: { required: () => true },
  issueRefreshToken: () => true,
  // It is asked after the check for reuse, and before anything is stored.
  async rotateRefreshToken({ oidc }) {
    await storage.checkRoomFor(oidc.entities.RefreshToken?.grantId)
    return true
  },
  expiresWithSession: () => false,
  revokeGrantPolicy: () => true,
  interactions: { url: (_, { uid }) => consentPageOf(uid) },
  findAccount: async (_, accountId) =>
    (await isSignedIn(accountId)) ? { accountId, claims: () => ({ sub: accountId }) } : undefined,
  renderError: (context, error) => void (context.body = error),
  features: {
    devInteractions: { enabled: false },
    dPoP: { enabled: false },
    pushedAuthorizationRequests: { enabled: false },
    rpInitiatedLogout: { enabled: false },
    userinfo: { enabled: false },
    registration: { enabled: true, issueRegistrationAccessToken: false },
    revocation: { enabled: true, allowedPolicy: (_, client, token) => token.clientId === client.clientId },
    clientIdMetadataDocument: { enabled: takesDocuments, ack: "draft-03" },
    resourceIndicators: {
      defaultResource: () => resource,
      useGrantedResource: () => true,
      getResourceServerInfo(_, asked) {
        if (!isSameUrl(asked, resource)) throw new InvalidTarget(`the only resource here is ${resource}`)
        return { scope: OWN_SCOPE, audience: resource, accessTokenFormat: "opaque" }
      },
    },
  },
})

export function makeOwnProvider(parts: ProviderParts): OwnProvider {
  const { host, protocol, pathname } = new URL(parts.resource)
  const provider = new Provider(issuerOf(parts.resource), configurationOf(parts))
  const answers = new WeakMap<IncomingMessage, Answered>()
  provider.proxy = true
  provider.on("server_error", (_, error) => parts.onDefect(error))
  provider.onerror = parts.onDefect
  provider.use(async (context, next) => {
    await next()
    const { status, body, response } = context
    const header = (name: string) => response.get(name) || undefined
    answers.set(context.req, {
      status,
      location: header("location"),
      challenge: header("www-authenticate"),
      body: typeof body === "object" && body !== null ? (body as JsonObject) : undefined,
    })
    context.respond = false
  })
  const handle = provider.callback()

  /** Koa wants Node's own objects. The address is always the resource's, whatever a request's headers say. */
  async function ask({ method, url, headers, body = "" }: Asked): Promise<Answered> {
    const request = Object.assign(new IncomingMessage(new Socket()), {
      method,
      url,
      baseUrl: oauthPathAt(pathname),
      complete: true,
      headers: {
        ...headers,
        host,
        accept: "application/json",
        "content-length": String(Buffer.byteLength(body)),
        "x-forwarded-proto": protocol.slice(0, -1),
      },
    })
    request.push(body)
    request.push(null)
    await handle(request, new ServerResponse(request))
    return answers.get(request) ?? { status: 500, location: undefined, challenge: undefined, body: undefined }
  }

  return {
    ask,
    models: provider,
    resume: (uid) =>
      ask({
        method: "GET",
        url: `${ROUTES.authorization}/${uid}`,
        headers: { cookie: `${provider.cookieName("resume")}=${uid}` },
      }),
  }
}
