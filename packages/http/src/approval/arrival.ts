// Which page a request is for, and the cookies that go with it.
import { hash, randomInt } from "node:crypto"
import { parse, serialize } from "hono/utils/cookie"
import type { EdgeRequest } from "../EdgeRequest.ts"
import type { Resource } from "../resource/ProtectedResource.ts"
import { APPROVAL_PARAMETER, CALLBACK, endpointOf, INBOX, pageOf, pagesAt } from "./address.ts"
import { queryOf } from "./form.ts"

/** One request for a page of ours. */
export interface Arrival {
  readonly request: EdgeRequest
  readonly resource: Resource
  /** An approval's id, or the name of another page. */
  readonly id: string
  readonly page: URL
  /** The part of the site that gets our cookies. */
  readonly cookiePath: string
  readonly query: URLSearchParams
  /** Set when a provider has sent the browser back, on its way to the page. It is the name of the address used. */
  readonly callback: string | undefined
  readonly endpointPath: string
  readonly linkTo: (id: string) => string
}

/** With no origin, which a proxy may have hidden from us. */
export const localLink = ({ pathname, search }: URL, flag?: string): string =>
  pathname + search + (flag ? `${search ? "&" : "?"}${flag}` : "")

export function arrivalOf(request: EdgeRequest, resource: Resource, publicUrl?: string): Arrival | undefined {
  const query = queryOf(request)
  const inQuery = query.get(APPROVAL_PARAMETER)
  const [, above, last = INBOX] = /^(.*)\/approvals(?:\/([^/]+)|\/?)$/.exec(request.path) ?? []
  const callback = inQuery === null && last.startsWith(CALLBACK) ? last : undefined
  const id = inQuery ?? (callback ? query.get("state")?.split(".")[0] : last)
  if (!id || !/^[\w-]+$/.test(id)) return undefined
  const endpointPath = inQuery === null ? above || "/" : request.path
  const endpoint = publicUrl ?? endpointOf(request, resource, endpointPath)
  const page = new URL(pageOf(endpoint, id, inQuery !== null))
  const cookiePath = inQuery === null ? new URL(pagesAt(endpoint)).pathname : page.pathname
  // A cookie's path has no way to escape a semicolon.
  if (cookiePath.includes(";") || page.pathname.startsWith("//")) return undefined
  const linkTo = (other: string) => localLink(new URL(pageOf(endpoint, other, inQuery !== null)))
  return { request, resource, id, page, cookiePath, query, callback, endpointPath, linkTo }
}

type Visit = Pick<Arrival, "request" | "resource" | "page" | "cookiePath">

/** A sibling domain can plant any cookie but one with this prefix, which must be secure and for the whole host. */
const hasHostPrefix = ({ resource }: Visit) => resource.url?.startsWith("https:") === true

/** A browser shares cookies among a host's ports, and among the paths below one, so the name tells them apart. */
function cookieName(visit: Visit, purpose: string): string {
  const digest = hash("sha256", JSON.stringify([visit.page.host, visit.cookiePath, purpose]))
  return `${hasHostPrefix(visit) ? "__Host-" : ""}countersign_${digest.slice(0, 12)}`
}

export function readCookie(visit: Visit, purpose: string): string | undefined {
  const name = cookieName(visit, purpose)
  return parse(visit.request.header("cookie") ?? "", name)[name]
}

export const writeCookie = (visit: Visit, purpose: string, value: string, lifetimeMs: number): string =>
  serialize(cookieName(visit, purpose), value, {
    path: hasHostPrefix(visit) ? "/" : visit.cookiePath,
    secure:
      hasHostPrefix(visit) || (visit.request.header("origin") ?? visit.page.origin).startsWith("https:"),
    maxAge: lifetimeMs / 1000,
    httpOnly: true,
    sameSite: "Lax",
  })

/** So many sign-ins can be under way in one browser. More cookies would have a proxy refuse all its requests. */
const SLOTS = [...Array(8).keys()]

/** The cookies of one kind that `writePendingCookie` has left. */
export const readPendingCookies = (visit: Visit, kind: string): Array<string> =>
  SLOTS.flatMap((slot) => readCookie(visit, `${kind} ${slot}`) ?? [])

/** It takes a free slot at random, so that two tabs do not spoil each other's sign-in. */
export function writePendingCookie(visit: Visit, kind: string, value: string, lifetimeMs: number): string {
  const free = SLOTS.filter((slot) => readCookie(visit, `${kind} ${slot}`) === undefined)
  const slots = free.length > 0 ? free : SLOTS
  return writeCookie(visit, `${kind} ${slots[randomInt(slots.length)]}`, value, lifetimeMs)
}
