import { BlockList, isIP } from "node:net"
import { InvalidSettings } from "@countersign/core"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { isHost } from "../origins.ts"

const familyOf = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4")

function rangesOf(proxies: ReadonlyArray<string>): BlockList {
  const ranges = new BlockList()
  for (const proxy of proxies) {
    const [, address = "", prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(proxy) ?? []
    try {
      if (prefix === undefined) ranges.addAddress(address, familyOf(address))
      else ranges.addSubnet(address, Number(prefix), familyOf(address))
    } catch {
      throw new InvalidSettings({
        message: `The trusted proxy ${JSON.stringify(proxy)} must be an IP address or a range, such as 10.0.0.0/8.`,
      })
    }
  }
  return ranges
}

/** The nearest proxy writes last. Anything before that may be the client's. */
const lastOf = (values: string | undefined) => values?.split(",").at(-1)?.trim()

/** Gives the origin that a client asked for, or nothing if its host is malformed. */
export function originBehind(
  trustedProxies: ReadonlyArray<string>,
): (request: EdgeRequest) => URL | undefined {
  const ranges = rangesOf(trustedProxies)
  return (request) => {
    const peer = trustedProxies.length > 0 ? request.remoteAddress : undefined
    const trusted = peer !== undefined && ranges.check(peer, familyOf(peer))
    const forwarded = (name: string) => (trusted ? lastOf(request.header(name)) : undefined)
    const scheme = forwarded("x-forwarded-proto")?.toLowerCase() ?? request.scheme
    const host = forwarded("x-forwarded-host") ?? request.host
    if (!isHost(host) || (scheme !== "http" && scheme !== "https")) return undefined
    return new URL(`${scheme}://${host}`)
  }
}
