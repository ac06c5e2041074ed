import { InvalidSettings } from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import type { EdgeRequest } from "./EdgeRequest.ts"

const HOST = /^(?:[\w.-]{1,253}|\[[\da-f:.]{2,45}\])(?::\d{1,5})?$/i

export const isHost = (host: string): boolean => HOST.test(host) && URL.canParse(`http://${host}`)

export const hostnameOf = (host: string): string => host.replace(/:\d+$/, "").toLowerCase()

/** The origin as a browser sends it, so that a capital letter or a closing slash locks nobody out. */
export function normalOrigin(given: string): string {
  const url = URL.parse(given)
  if (url?.host && !url.host.includes("*") && url.pathname.length <= 1) return `${url.protocol}//${url.host}`
  throw new InvalidSettings({
    message: `${JSON.stringify(given)} is not an origin. Give a scheme and a host, such as https://app.example.com.`,
  })
}

/** There is no `Access-Control-Allow-Credentials`, so a page can never call with cookies. */
export const corsHeaders = (origin: string): HttpAnswer["headers"] => ({
  "access-control-allow-origin": origin,
  "access-control-expose-headers": "WWW-Authenticate, Retry-After, X-Request-Id",
  vary: "Origin",
})

export const preflightAnswer = (request: EdgeRequest): HttpAnswer => ({
  status: 204,
  headers: {
    "access-control-allow-methods": "GET, POST, DELETE",
    // Tools and profiles add headers of their own, so there is no fixed list.
    "access-control-allow-headers": request.header("access-control-request-headers") ?? "",
    "access-control-max-age": "600",
  },
})
