import { InvalidSettings } from "@countersign/core"
import type { OwnServer } from "@countersign/mcp"
import type { EdgeRequest } from "./EdgeRequest.ts"
import { normalOrigin } from "./origins.ts"
import type { Route } from "./router.ts"
import { defaultLimits, type Limits } from "./Limits.ts"

export interface EdgeOptions {
  /** `/mcp` by default. */
  readonly path?: string | undefined
  /** Serves the endpoint at whatever path an application's router hands over. */
  readonly anyPath?: boolean | undefined
  readonly allowedOrigins?: ReadonlyArray<string> | undefined
  /** Host names that a listener on loopback also answers to, as it must behind a local proxy. */
  readonly allowedHosts?: ReadonlyArray<string> | undefined
  readonly limits?: { readonly [Name in keyof Limits]?: number | undefined } | undefined
  readonly server?: OwnServer | undefined
  readonly routes?: ReadonlyArray<Route> | undefined
  /** Told of each request once it has ended. The status is absent when the client left first. A 401 has a reason. */
  readonly onRequest?:
    | ((request: EdgeRequest, status: number | undefined, elapsedMs: number, reason?: string) => void)
    | undefined
}

export const DEFAULT_HOST = "127.0.0.1"
export const DEFAULT_PORT = 3100
export const DEFAULT_PATH = "/mcp"

/** Throws `InvalidSettings`. */
export function checkPath(path: string): void {
  if (URL.parse(path, "http://host")?.pathname !== path)
    throw new InvalidSettings({ message: `${JSON.stringify(path)} is not a plain URL path, such as /mcp.` })
}

/** The options with their defaults. */
export function edgeSettingsOf({
  path = DEFAULT_PATH,
  allowedOrigins = [],
  limits: given = {},
}: EdgeOptions): {
  readonly path: string
  readonly limits: Limits
  readonly origins: ReadonlySet<string>
} {
  const chosen = Object.entries(given).filter(([, value]) => value !== undefined)
  // The limits that depend on a given one are scaled with it, unless they are given too.
  const limits: Limits = {
    ...defaultLimits,
    burst: given.callsPerSecond ? Math.max(1, given.callsPerSecond * 5) : defaultLimits.burst,
    callsInFlightPerCaller: Math.ceil((given.callsInFlight ?? defaultLimits.callsInFlight) / 8),
    bytesInFlight: Math.max(defaultLimits.bytesInFlight, (given.bodyBytes ?? 0) * 8),
    bytesInFlightPerCaller: Math.max(defaultLimits.bytesInFlightPerCaller, (given.bodyBytes ?? 0) * 2),
    ...Object.fromEntries(chosen),
  }
  return { path, limits, origins: new Set(allowedOrigins.map(normalOrigin)) }
}
