import { isDeepStrictEqual } from "node:util"
import {
  type ApiRequest,
  type CallContext,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keptWith,
  printJson,
  type Reply,
  type ToolRefused,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { MAX_ANSWER_BYTES } from "../client/apiClient.ts"
import { withQuery } from "../client/credential.ts"
import { urlOf } from "../client/redirects.ts"
import { REDACTED } from "../model/answer/reply.ts"
import { listOf } from "../model/loose.ts"
import type { Operation } from "../model/Operation.ts"
import { controlsOf } from "../model/paging/controls.ts"
import { itemsBefore, type NextPage, nextPageOf } from "../model/paging/nextPage.ts"
import { lastIdOf, listPathsIn } from "../model/paging/signs.ts"
import { valueAt, withValue } from "../model/paths.ts"
import { mayServe } from "../model/request/rivals.ts"
import type { Api } from "./Api.ts"
import type { Sender } from "./send.ts"

type Path = ReadonlyArray<string>

/** Links to a page's neighbours, of which only the last page's hold. */
const isNavigation = (path: Path, lists: ReadonlyArray<Json>): boolean =>
  /^_?links?$/i.test(path.join()) &&
  lists.flat().every((link) => isObject(link) && ("rel" in link || "relation" in link))

/** The last page with the lists of all. Beside the items, a list that every page repeats, as of columns, stays one. */
function joined(pages: ReadonlyArray<Json>, items: Path): Json {
  const paths = new Map([items, ...pages.flatMap(listPathsIn)].map((path) => [path.join("."), path]))
  return [...paths].reduce(
    (whole, [name, path]) => {
      const lists = pages.map((page) => listOf(valueAt(page, path)))
      const stays =
        name !== items.join(".") &&
        (isNavigation(path, lists) || lists.every((list) => isDeepStrictEqual(list, lists[0])))
      return stays ? whole : withValue(whole, path, lists.flat())
    },
    pages.at(-1) ?? null,
  )
}

/** Some APIs answer a page past the end with null. */
const continues = ({ body }: Reply, previous: Json): boolean =>
  body.kind === "json" &&
  (isList(previous) ? isList(body.value) || body.value === null : isObject(body.value))

/** What is wrong with one page is wrong with the whole. */
const flawsOf = ({ facts = {} }: Reply): JsonObject =>
  Object.fromEntries(
    Object.entries(facts).filter(([name]) => /^(incomplete|redacted|undecodable)$/.test(name)),
  )

/** Whether more remain beyond a page that was not read. */
const moreAt = (next: NextPage): boolean | "unknown" =>
  next.kind === "none" ? next.more : next.kind !== "count" || next.more || "unknown"

const controlsFor = keptWith((api: Api) =>
  keptWith((operation: Operation) => controlsOf(api.document, operation)),
)

/** The request for the next page, or why there is none. */
function requestFor(
  api: Api,
  operation: Operation,
  sender: Sender,
  request: ApiRequest,
  next: Exclude<NextPage, { kind: "none" }>,
): ApiRequest | string {
  if (next.kind === "count")
    return { ...request, path: withQuery(request.path, next.name, String(next.value)) }
  if (next.kind === "token" && next.value.includes(REDACTED)) return "the next page's token is redacted"
  if (next.kind === "token") {
    const { parameter, value } = next
    if (parameter.in !== "header") return { ...request, path: withQuery(request.path, parameter.name, value) }
    return /^[ -~]+$/.test(value)
      ? { ...request, headers: { ...request.headers, [parameter.name.toLowerCase()]: value } }
      : "the next page's token cannot go in a header"
  }
  const here = urlOf(request)
  const url = URL.parse(next.href, here.href)
  if (!url) return "the next page's link is no URL"
  // An API behind a prefix may not know of it.
  if (next.href.startsWith("/") && url.pathname.length > 1 && here.pathname.endsWith(url.pathname))
    url.pathname = here.pathname
  // A body may hold what anybody wrote, so its link must not lead past the rules of another operation.
  const { prefix } = api.destinationOf(operation)
  const path = url.pathname.startsWith(prefix) ? url.pathname.slice(prefix.length) : url.pathname
  const isHere = url.pathname.replace(/\/$/, "") === here.pathname.replace(/\/$/, "")
  if (next.inBody && !isHere && api.routes.some((route) => route.method === "GET" && mayServe(route, path)))
    return "the next page's link leads to another operation or record"
  return sender.redirect(request, url) ?? "the next page is on another origin"
}

/** Reads up to `most` pages, and answers the last one with the lists of all. It says whether more remain, if that is known. */
export const readPages = Effect.fnUntraced(function* (
  sender: Sender,
  context: CallContext,
  first: ApiRequest,
  most: number,
  api: Api,
  operation: Operation,
): Effect.fn.Return<Reply, ToolRefused> {
  let exchanged = yield* sender.exchange(context, first)
  let last = sender.reply(context, exchanged)
  if (last.isError) return last
  if (last.body.kind !== "json")
    return {
      ...last,
      facts: { ...last.facts, pages: { read: 1, note: "The answer holds no list to continue." } },
    }

  const { pagination } = operation
  const controls = controlsFor(api)(operation)
  const pages = [valueOf(last)]
  // An API may leave an empty list out, so the first page need not show where the items are.
  let itemsAt: Path | undefined = pagination?.items?.split(".")
  const itemsOf = (page: Json) => {
    const path = (itemsAt ??= listPathsIn(page)[0])
    return path ? listOf(valueAt(page, path)) : []
  }
  const keyOf = ({ path, headers }: ApiRequest) => JSON.stringify([path, headers])
  const seen = new Set([keyOf(first)])
  let before = itemsBefore(urlOf(first).searchParams, controls)
  let [flaws, bytes, wasNamed]: [JsonObject, number, boolean] = [{}, 0, false]
  let [next, stopped, assumed]: [NextPage?, string?, string?] = []

  for (;;) {
    const { request, response } = exchanged
    const [body, items] = [valueOf(last), itemsOf(valueOf(last))]
    bytes += response.body.length
    next = nextPageOf({ query: urlOf(request).searchParams, response, body, items }, controls, pagination, {
      before,
      wasNamed,
    })
    if (response.incomplete) next = { kind: "none", more: "unknown", why: "a page did not arrive whole" }
    if (next.kind === "none") {
      stopped = next.why
      break
    }
    const following = requestFor(api, operation, sender, request, next)
    if (typeof following === "string") stopped = following
    else if (pages.length >= most) stopped = `${most} pages were asked for`
    else if (bytes > MAX_ANSWER_BYTES) stopped = "the pages so far are as large as one answer may be"
    else if (seen.has(keyOf(following))) stopped = "the API gave the same next page again"
    if (stopped || typeof following === "string") break
    seen.add(keyOf(following))

    const result = yield* Effect.result(sender.exchange(context, following))
    const reply = Result.isSuccess(result) ? sender.reply(context, result.success) : undefined
    if (Result.isFailure(result) || !reply || reply.isError || !continues(reply, body)) {
      stopped = `the next page failed: ${Result.isFailure(result) ? result.failure.message : printJson(valueOf(reply ?? last)).slice(0, 300)}`
      break
    }
    exchanged = result.success
    wasNamed = next.kind !== "count"
    if (next.kind === "count") {
      assumed ??= next.assumed
      // Equal items are kept where the API counts them and they have no id that shows them to be the same.
      const isRepeat =
        isDeepStrictEqual(itemsOf(valueOf(reply)), items) && (!next.more || lastIdOf(items) !== "")
      // Where the document starts at page 0 and the API at 1, the two are the same page.
      if (isRepeat && next.name === controls.page?.name && next.value === 1) continue
      if (isRepeat) {
        stopped = `the API gave the same items for the next ${next.name}`
        break
      }
    }
    if (before !== undefined) before += items.length
    flaws = { ...flaws, ...flawsOf(last) }
    last = reply
    pages.push(valueOf(reply))
  }

  if (!itemsAt && pages.length === 1 && next.kind === "none" && !next.more && !controls.namesNext)
    return {
      ...last,
      facts: { ...last.facts, pages: { read: 1, note: "The answer holds no list to continue." } },
    }
  const told: JsonObject = {
    read: pages.length,
    more: moreAt(next),
    stopped_because: stopped,
    assumed,
    // `select` may drop what names the next page from the body.
    next_cursor: next.kind === "token" ? next.value : undefined,
    next_query: next.kind === "count" ? { [next.name]: next.value } : undefined,
  }
  return {
    ...last,
    body: { kind: "json", value: itemsAt ? joined(pages, itemsAt) : valueOf(last) },
    facts: { ...flaws, ...last.facts, etag: undefined, pages: told },
  }
})
