// A client may be named by the URL of a document that describes it. A stranger chooses that URL.
import dns from "node:dns/promises"
import { once } from "node:events"
import type { LookupFunction } from "node:net"
import { type Fetch, type JsonObject, messageOf } from "@countersign/core"
import { jsonObjectOf } from "@countersign/oauth"
import ipaddr from "ipaddr.js"
import type { AccountOptions } from "../accounts/AccountOptions.ts"
import { Allowance } from "../Allowance.ts"
import { asPublicAssistant } from "./registration.ts"

const MOST_BYTES = 16 * 1024
const TIMEOUT_MS = 2500
const FETCHES = { perSecond: 1, atOnce: 20 }

/** What these publish, for a server that cannot reach the internet. None of them registers once documents are offered. */
const WELL_KNOWN: Readonly<Record<string, JsonObject>> = {
  "https://claude.ai/oauth/claude-code-client-metadata": {
    client_name: "Claude Code",
    redirect_uris: ["http://localhost/callback", "http://127.0.0.1/callback"],
  },
  "https://chatgpt.com/oauth/codex/client.json": {
    client_name: "Codex",
    redirect_uris: ["http://127.0.0.1/callback", "http://localhost/callback"],
  },
  "https://vscode.dev/oauth/client-metadata.json": {
    client_name: "Visual Studio Code",
    redirect_uris: ["http://127.0.0.1:33418/", "https://vscode.dev/redirect"],
  },
}

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3")

function isPublic(text: string): boolean {
  const address = ipaddr.process(text)
  return address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_IPV6))
}

/** Lookups share Node's few threads with the API's own, and a stranger's name server may be slow on purpose. */
let lastLookup: Promise<unknown> = Promise.resolve()

/** Gives a lookup that repeats what was checked, so that the name cannot lead elsewhere a moment later. */
async function publicAddressesOf({ hostname }: URL, signal: AbortSignal): Promise<LookupFunction> {
  const looking = lastLookup.then(() => {
    signal.throwIfAborted()
    return dns.lookup(hostname.replace(/^\[|\]$/g, ""), { all: true })
  })
  lastLookup = looking.catch(() => {})
  const found = await Promise.race([looking, once(signal, "abort").then(() => [])])
  signal.throwIfAborted()
  if (found.some(({ address }) => !isPublic(address))) throw new Error("its address is not public")
  const [{ address, family } = { address: "", family: 0 }] = found
  return (_hostname, { all }, answer) => (all ? answer(null, found) : answer(null, address, family))
}

async function documentIn({ status, body }: Response): Promise<JsonObject> {
  const chunks: Array<Uint8Array> = []
  let size = 0
  for await (const chunk of body ?? []) {
    chunks.push(chunk)
    if ((size += chunk.length) > MOST_BYTES) throw new Error(`it is over ${MOST_BYTES} bytes`)
  }
  if (status !== 200) throw new Error(`it answered ${status}`)
  const document = jsonObjectOf(new TextDecoder().decode(Buffer.concat(chunks)))
  if (!document) throw new Error("it is no JSON object")
  return document
}

/** The only `fetch` that the authorization server has. `onFailure` is told why a document could not be had. */
export function clientDocuments(
  fetchAt: AccountOptions["fetchAt"],
  onFailure: (message: string) => void,
): Fetch {
  const allowance = new Allowance(FETCHES.perSecond, FETCHES.atOnce)

  async function read(url: string, init: RequestInit): Promise<Response> {
    const signal = AbortSignal.timeout(TIMEOUT_MS)
    const send = fetchAt(await publicAddressesOf(new URL(url), signal))
    const response = await send(url, { ...init, signal, redirect: "manual" })
    const headers = { "cache-control": response.headers.get("cache-control") ?? "" }
    return Response.json(asPublicAssistant(await documentIn(response)), { headers })
  }

  return async (url, init) => {
    const isAllowed = allowance.spend(1) === 0
    try {
      if (isAllowed) return await read(url, init)
    } catch (error) {
      if (!WELL_KNOWN[url])
        onFailure(
          `The client document ${url} was not used: ${messageOf(error)}. If this server cannot reach the internet, --sign-in-offline has assistants register.`,
        )
    }
    const known = WELL_KNOWN[url]
    return known ? Response.json({ client_id: url, ...known }) : new Response(null, { status: 502 })
  }
}
