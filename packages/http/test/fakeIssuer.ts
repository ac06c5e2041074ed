import { generateKeyPairSync } from "node:crypto"
import { SignJWT } from "jose"

export const ISSUER = "https://issuer.example"
export const RESOURCE = "https://mcp.example/mcp"

const keyOf = (kid: string) => ({ kid, ...generateKeyPairSync("ec", { namedCurve: "P-256" }) })

export const inSeconds = (seconds: number) => Math.floor(Date.now() / 1000) + seconds

/** An issuer behind an injected `fetch`, which signs whatever it is told to. */
export function fakeIssuer(url = ISSUER) {
  const issuer = {
    url,
    key: keyOf("first"),
    down: false,
    /** The path of each request. */
    asked: [] as Array<string>,
    answerPost: (_form: URLSearchParams): Response => Response.json({ active: false }),
    rotate: (): void => void (issuer.key = keyOf("second")),
    claims: (more: object = {}) => ({
      iss: url,
      sub: "guest-12",
      aud: RESOURCE,
      client_id: "app",
      scope: "read",
      exp: inSeconds(100),
      ...more,
    }),
    sign: (more: object = {}, header: object = {}): Promise<string> =>
      new SignJWT(issuer.claims(more))
        .setProtectedHeader({ alg: "ES256", kid: issuer.key.kid, typ: "JWT", ...header })
        .sign(issuer.key.privateKey),
    fetch: async (address: string, init: RequestInit): Promise<Response> => {
      const { pathname } = new URL(address)
      issuer.asked.push(pathname)
      if (issuer.down) throw new TypeError("fetch failed")
      if (init.redirect !== "manual") throw new Error("It would follow a redirect.")
      if (init.method === "POST") return issuer.answerPost(new URLSearchParams(init.body as string))
      const { kid, publicKey } = issuer.key
      if (pathname === "/keys")
        return Response.json({ keys: [{ kid, ...publicKey.export({ format: "jwk" }) }] })
      if (pathname !== "/.well-known/oauth-authorization-server") return new Response("", { status: 404 })
      return Response.json({
        issuer: url,
        jwks_uri: `${url}/keys`,
        token_endpoint: `${url}/token`,
        introspection_endpoint: `${url}/introspect`,
      })
    },
  }
  return issuer
}
