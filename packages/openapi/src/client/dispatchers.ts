import { BlockList, isIP, type LookupFunction } from "node:net"
import type { Dispatcher } from "undici"
import buildConnector from "undici/lib/core/connect.js"
import Agent from "undici/lib/dispatcher/agent.js"
import type { NetworkOptions } from "./Transport.ts"

/** As for curl, a proxy without a scheme speaks HTTP. */
const proxyUrl = (given = ""): string => (given === "" || given.includes("://") ? given : `http://${given}`)

/** undici knows the names in `NO_PROXY`, but not a range such as `10.0.0.0/8`. */
function rangesIn(bypass: string): (host: string) => boolean {
  const ranges = new BlockList()
  const familyOf = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4")
  for (const [, address = "", bits] of bypass.matchAll(/([\da-f.:]+)\/(\d+)/gi))
    if (isIP(address) && Number(bits) <= (isIP(address) === 6 ? 128 : 32))
      ranges.addSubnet(address, Number(bits), familyOf(address))
  return (host) => {
    const address = host.replace(/^\[|\]$/g, "")
    return isIP(address) !== 0 && ranges.check(address, familyOf(address))
  }
}

export async function makeDispatcher(
  { ca, clientCertificate, proxy }: NetworkOptions,
  lookup?: LookupFunction,
): Promise<Dispatcher> {
  const tls = ca || clientCertificate ? await import("node:tls") : undefined
  const secureContext = tls?.createSecureContext({
    ...(ca && { ca: [...tls.rootCertificates, ca] }),
    ...clientCertificate,
  })
  // The call's own deadline covers both.
  const options = { headersTimeout: 0, bodyTimeout: 0, connect: { secureContext } }
  // A dispatcher with its own lookup is used once, so it keeps no connection open.
  // One connector keeps its TLS sessions, which shorten the next handshake, after the last connection has closed.
  const direct = new Agent({
    ...options,
    ...(lookup && { pipelining: 0 }),
    connect: buildConnector({ ...options.connect, lookup }),
  })
  if (!proxy?.http && !proxy?.https) return direct
  const { EnvHttpProxyAgent } = await import("undici")
  const proxied = new EnvHttpProxyAgent({
    ...options,
    requestTls: options.connect,
    proxyTls: { ...(tls && ca && { ca: [...tls.rootCertificates, ca] }) },
    // Many proxies allow CONNECT only to port 443.
    proxyTunnel: false,
    // An empty string keeps it from reading the environment.
    httpProxy: proxyUrl(proxy.http),
    httpsProxy: proxyUrl(proxy.https),
    noProxy: proxy.bypass ?? "",
  })
  const isBypassed = rangesIn(proxy.bypass ?? "")
  return proxied.compose(
    (dispatch) => (request, handler) =>
      isBypassed(new URL(request.origin ?? "").hostname)
        ? direct.dispatch(request, handler)
        : dispatch(request, handler),
  )
}
