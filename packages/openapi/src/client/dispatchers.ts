import type { Dispatcher } from "undici"
import buildConnector from "undici/lib/core/connect.js"
import Agent from "undici/lib/dispatcher/agent.js"
import type { NetworkOptions } from "./Transport.ts"

/** As for curl, a proxy without a scheme speaks HTTP. */
const proxyUrl = (given = ""): string => (given === "" || given.includes("://") ? given : `http://${given}`)

export async function makeDispatcher({ ca, clientCertificate, proxy }: NetworkOptions): Promise<Dispatcher> {
  const tls = ca || clientCertificate ? await import("node:tls") : undefined
  const secureContext = tls?.createSecureContext({
    ...(ca && { ca: [...tls.rootCertificates, ca] }),
    ...clientCertificate,
  })
  // The call's own deadline covers both.
  const options = { headersTimeout: 0, bodyTimeout: 0, connect: { secureContext } }
  // One connector keeps its TLS sessions, which shorten the next handshake, after the last connection has closed.
  if (!proxy?.http && !proxy?.https)
    return new Agent({ ...options, connect: buildConnector(options.connect) })
  const { EnvHttpProxyAgent } = await import("undici")
  // An empty string keeps it from reading the environment.
  return new EnvHttpProxyAgent({
    ...options,
    httpProxy: proxyUrl(proxy.http),
    httpsProxy: proxyUrl(proxy.https),
    noProxy: proxy.bypass ?? "",
  })
}
