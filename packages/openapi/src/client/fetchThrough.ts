import type { LookupFunction } from "node:net"
import { type Fetch, lazily } from "@countersign/core"
import type { NetworkOptions } from "./Transport.ts"

/** As `fetchThrough`. A host that is not reached through the proxy is found with `lookup`. */
export function fetchWithLookup({ ca, proxy }: NetworkOptions, lookup?: LookupFunction): Fetch {
  const dispatcher = lazily(async () =>
    (await import("./dispatchers.ts")).makeDispatcher({ ca, proxy }, lookup),
  )
  return async (url, init) => fetch(url, { ...init, dispatcher: (await dispatcher()) as never })
}

/** A `fetch` with this CA and proxy, for an identity provider. A client certificate is the API's, and is not shown. */
export const fetchThrough = ({ ca, proxy }: NetworkOptions): Fetch | undefined =>
  ca || proxy?.http || proxy?.https ? fetchWithLookup({ ca, proxy }) : undefined
