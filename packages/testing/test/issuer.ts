import { generateKeyPairSync } from "node:crypto"
import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { jwtVerify } from "jose"
import Provider, { type ClientMetadata, errors } from "oidc-provider"

export const PUBLIC_CLIENT = "laptop"
export const MACHINE_CLIENT = { clientId: "machine", clientSecret: "s3cret with:odd/characters" }
export const SERVER_CLIENT = { id: "mcp-server", secret: "an0ther s3cret:/+" }
export const ACCOUNT = "guest-12"

const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"

export type Issuer = Awaited<ReturnType<typeof startIssuer>>

/**
 * A real OpenID provider on loopback. It rotates refresh tokens and exchanges JWTs. Unasked, it signs in `ACCOUNT`,
 * or whoever the browser's `account` cookie names.
 */
export const startIssuer = async (
  accessTokenFormat: "jwt" | "opaque" = "jwt",
  moreClients: Array<ClientMetadata> = [],
) => {
  const tenants = new Map<string, string>()
  const claims = new Map<string, object>()
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 })
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const provider = new Provider(url, {
    jwks: {
      keys: [privateKey.export({ format: "jwk" })],
    },
    cookies: { keys: ["test"] },
    scopes: ["openid", "offline_access", "read", "write"],
    findAccount: (_, accountId) => ({
      accountId,
      claims: () => ({ ...claims.get(accountId), sub: accountId, tenant: tenants.get(accountId) }),
    }),
    claims: { openid: ["sub", "tenant", "email", "email_verified"], groups: ["groups"] },
    extraTokenClaims: (_, token) => ({
      tenant: "accountId" in token ? tenants.get(token.accountId) : undefined,
    }),
    conformIdTokenClaims: false,
    rotateRefreshToken: true,
    ttl: {
      AccessToken: 600,
      ClientCredentials: 600,
      DeviceCode: 600,
      Grant: 3600,
      IdToken: 600,
      Interaction: 600,
      RefreshToken: 3600,
      Session: 3600,
    },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      revocation: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ scope: "read write", audience, accessTokenFormat }),
      },
    },
    clients: [
      ...moreClients,
      {
        client_id: PUBLIC_CLIENT,
        application_type: "native",
        token_endpoint_auth_method: "none",
        redirect_uris: ["http://127.0.0.1/callback"],
        grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
      },
      {
        client_id: MACHINE_CLIENT.clientId,
        client_secret: MACHINE_CLIENT.clientSecret,
        response_types: [],
        grant_types: ["client_credentials"],
      },
      {
        client_id: SERVER_CLIENT.id,
        client_secret: SERVER_CLIENT.secret,
        response_types: [],
        grant_types: [EXCHANGE],
      },
    ],
  })

  provider.registerGrantType(
    EXCHANGE,
    async (context) => {
      const { params, client } = context.oidc
      const { payload } = await jwtVerify(String(params?.subject_token), publicKey)
      if (!client || !payload.sub) throw new errors.InvalidGrant()
      const audience = String(params?.audience)
      const resourceServer = new provider.ResourceServer(audience, {
        scope: "",
        audience,
        accessTokenFormat: "jwt",
      })
      const token = new provider.AccessToken({
        accountId: payload.sub,
        client,
        resourceServer,
        grantId: "",
        gty: EXCHANGE,
        scope: "",
      })
      context.body = { access_token: await token.save(), token_type: "Bearer", expires_in: token.expiration }
    },
    ["subject_token", "subject_token_type", "requested_token_type", "audience"],
  )

  const grants: Array<unknown> = []
  provider.on("grant.success", (context) => grants.push(context.oidc.params?.grant_type))
  provider.use(async (context, next) => {
    await next()
    // The default of five seconds between polls would only slow the tests down.
    if (context.path === "/device/auth") Object.assign(context.body as object, { interval: 0.05 })
  })

  const consent = async (request: IncomingMessage, response: ServerResponse) => {
    const { params } = await provider.interactionDetails(request, response)
    const accountId = /(?:^|; )account=([^;]+)/.exec(request.headers.cookie ?? "")?.[1] ?? ACCOUNT
    const grant = new provider.Grant({ accountId, clientId: String(params.client_id) })
    grant.addOIDCScope(String(params.scope))
    if (typeof params.resource === "string") grant.addResourceScope(params.resource, String(params.scope))
    const result = { login: { accountId }, consent: { grantId: await grant.save() } }
    await provider.interactionFinished(request, response, result)
  }
  const serve = provider.callback()
  server.on("request", (request, response) => {
    void (request.url?.startsWith("/interaction/") ? consent : serve)(request, response)
  })

  return {
    url,
    provider,
    /** The grant type of each token request that succeeded. */
    grants,
    /** The `tenant` claim of each account that has one. */
    tenants,
    /** What else the ID token says of an account. `groups` comes only with that scope. */
    claims,
    close: () => server.close().closeAllConnections(),
  }
}

/** A browser with its own cookies: it follows redirects, and gives the last page's text. */
export const browser = () => {
  const cookies = new Map<string, string>()
  const visit = async (url: string, form?: Record<string, string>): Promise<string> => {
    const response = await fetch(url, {
      redirect: "manual",
      headers: { cookie: [...cookies.values()].join("; ") },
      ...(form && { method: "POST", body: new URLSearchParams(form) }),
    })
    for (const [pair = ""] of response.headers.getSetCookie().map((cookie) => cookie.split(";")))
      cookies.set(pair.slice(0, pair.indexOf("=")), pair)
    const location = response.headers.get("location")
    return location ? visit(new URL(location, url).href) : response.text()
  }
  return visit
}

/** Does what a person does with a device code. */
export const enterDeviceCode = async (page: string, code: string): Promise<void> => {
  const visit = browser()
  const xsrf = /name="xsrf" value="([^"]+)"/.exec(await visit(page))?.[1] ?? ""
  await visit(page, { xsrf, user_code: code, confirm: "yes" })
}
