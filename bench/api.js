import { generateKeyPairSync, sign } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import { buffer } from "node:stream/consumers"
import { ANSWERS, item, range } from "./inputs.js"

export const API_KEY = "bench-key-7f3a9c41d2e8b605"
export const RESOURCE = "https://bench.example/mcp"
export const PAGE_ITEMS = 100

const base64Json = (value) => Buffer.from(JSON.stringify(value)).toString("base64url")

/** The API on loopback, which is also the issuer of its callers' tokens. */
export async function startApi() {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 })
  const answers = new Map()

  /** Made once, so that making it holds up no other answer. */
  function answerOf(kind, bytes) {
    const key = `${kind} ${bytes}`
    if (!answers.has(key)) answers.set(key, ANSWERS[kind](bytes, API_KEY))
    return answers.get(key)
  }

  async function respond(request) {
    const { pathname, searchParams } = new URL(request.url, url)
    const [, route, kind, bytes] = pathname.split("/")
    const json = (value, headers) => ({
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify(value),
    })
    switch (route) {
      case "answers":
      case "redacted":
        return answerOf(kind, Number(bytes))
      case "pages": {
        const page = Number(searchParams.get("page"))
        const found = range(PAGE_ITEMS, (n) => item(page * PAGE_ITEMS + n))
        return json(found, { link: `</pages?page=${page + 1}>; rel="next"` })
      }
      case ".well-known":
        return json({ issuer: url, jwks_uri: `${url}/keys`, token_endpoint: `${url}/token` })
      case "keys":
        return json({ keys: [publicKey.export({ format: "jwk" })] })
      case "token":
        return json({ access_token: API_KEY, token_type: "Bearer", expires_in: 3600 })
      default:
        return json({ received: (await buffer(request)).length })
    }
  }

  function tokenFor(sub) {
    const claims = { iss: url, aud: RESOURCE, sub, scope: "all", exp: Math.floor(Date.now() / 1000) + 3600 }
    const signed = `${base64Json({ alg: "RS256", typ: "at+jwt" })}.${base64Json(claims)}`
    return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`
  }

  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    void respond(request).then(({ headers, body }) => response.writeHead(200, headers).end(body))
  })
  await once(server.listen(0, "127.0.0.1").unref(), "listening")
  const url = `http://127.0.0.1:${server.address().port}`
  return { url, answerOf, tokenFor }
}
