import { type Fetch, lazily } from "@countersign/core"
import type { NetworkOptions } from "./Transport.ts"

/** A `fetch` with this CA and proxy, for an identity provider. A client certificate is the API's, and is not shown. */
export function fetchThrough({ ca, proxy }: NetworkOptions): Fetch | undefined {
  if (!ca && !proxy?.http && !proxy?.https) return undefined
  const dispatcher = lazily(async () => (await import("./dispatchers.ts")).makeDispatcher({ ca, proxy }))
  return async (url, init) => fetch(url, { ...init, dispatcher: (await dispatcher()) as never })
}
