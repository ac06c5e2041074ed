import { isDeepStrictEqual } from "node:util"
import {
  type ApiRequest,
  type CallContext,
  inSlices,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keptWith,
  printJson,
  REDACTED,
  type Reply,
  type ToolRefused,
  valueAt,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import { keepPage } from "../client/admission.ts"
import { MAX_ANSWER_BYTES } from "../client/apiClient.ts"
import { withQuery } from "../client/credential.ts"
import { type Exchanged, urlOf } from "../client/redirects.ts"
import { listOf } from "../model/loose.ts"
import type { Operation } from "../model/Operation.ts"
import { controlsOf } from "../model/paging/controls.ts"
import { isSameList, joined } from "../model/paging/joined.ts"
import { itemsBefore, type NextPage, nextPageOf, type SoFar } from "../model/paging/nextPage.ts"
import { lastIdOf, listPathsIn } from "../model/paging/signs.ts"
import { mayServe } from "../model/request/rivals.ts"
import type { Api } from "./Api.ts"
import type { Sender } from "./send.ts"

const NO_ROOM = "the server holds as many pages as its memory allows"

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

/** One page as it was read. */
interface Read extends Exchanged {
  readonly reply: Reply
}

/** The page, or why it is of no use. */
const readNext = (
  sender: Sender,
  context: CallContext,
  request: ApiRequest,
  previous: Json,
): Effect.Effect<Read | string> =>
  Effect.match(sender.exchange(context, request), {
    onFailure: ({ message }) => `the next page failed: ${message}`,
    onSuccess(exchanged) {
      const reply = sender.reply(context, exchanged)
      return !reply.isError && continues(reply, previous)
        ? { ...exchanged, reply }
        : `the next page failed: ${printJson(valueOf(reply)).slice(0, 300)}`
    },
  })

const isSameRequest = (a: ApiRequest, b: ApiRequest): boolean =>
  a.path === b.path && isDeepStrictEqual(a.headers, b.headers)

/** Why a page that could be asked for is not, if there is a reason. */
function limitOn(request: ApiRequest, pages: ReadonlyArray<Read>, most: number): string | undefined {
  if (pages.length >= most) return `${most} pages were asked for`
  if (pages.reduce((bytes, { response }) => bytes + response.body.length, 0) > MAX_ANSWER_BYTES)
    return "the pages so far are as large as one answer may be"
  return pages.some((page) => isSameRequest(page.request, request))
    ? "the API gave the same next page again"
    : undefined
}

const withoutList = (reply: Reply): Reply => ({
  ...reply,
  facts: { ...reply.facts, pages: { read: 1, note: "The answer holds no list to continue." } },
})

/** Reads up to `most` pages, and answers the last one with the lists of all. It says whether more remain, if that is known. */
export const readPages = Effect.fnUntraced(function* (
  sender: Sender,
  context: CallContext,
  first: ApiRequest,
  most: number,
  api: Api,
  operation: Operation,
): Effect.fn.Return<Reply, ToolRefused, Scope> {
  const exchanged = yield* sender.exchange(context, first)
  let last: Read = { ...exchanged, reply: sender.reply(context, exchanged) }
  if (last.reply.isError) return last.reply
  if (last.reply.body.kind !== "json") return withoutList(last.reply)

  const { pagination } = operation
  const controls = controlsFor(api)(operation)
  const pages = [last]
  // An API may leave an empty list out, so the first page need not show where the items are.
  let itemsAt = pagination?.items?.split(".")
  const itemsOf = Effect.fnUntraced(function* ({ reply }: Read) {
    itemsAt ??= (yield* inSlices(() => listPathsIn(valueOf(reply))))[0]
    return itemsAt ? listOf(valueAt(valueOf(reply), itemsAt)) : []
  })
  let soFar: SoFar = { before: itemsBefore(urlOf(first).searchParams, controls), wasNamed: false }
  let next: NextPage
  let stopped: string | undefined
  let assumed: string | undefined

  for (;;) {
    const { request, response, reply } = last
    const page = {
      query: urlOf(request).searchParams,
      response,
      body: valueOf(reply),
      items: yield* itemsOf(last),
    }
    next = nextPageOf(page, controls, pagination, soFar)
    if (next.kind === "none") break
    const following = requestFor(api, operation, sender, request, next)
    const read =
      typeof following === "string"
        ? following
        : (limitOn(following, pages, most) ??
          ((yield* keepPage(page.body, response.body.length))
            ? yield* readNext(sender, context, following, page.body)
            : NO_ROOM))
    if (typeof read === "string") {
      stopped = read
      break
    }
    last = read
    if (next.kind === "count") {
      assumed ??= next.assumed
      const items = yield* itemsOf(read)
      const isRepeat = yield* inSlices(() => isSameList(items, page.items))
      // Equal items are kept where the API counts them and they have no id that shows them to be the same.
      if (isRepeat && (!next.more || lastIdOf(page.items) !== "")) {
        // Where the document starts at page 0 and the API at 1, the two are the same page.
        if (next.name === controls.page?.name && next.value === 1) continue
        stopped = `the API gave the same items for the next ${next.name}`
        break
      }
    }
    soFar = {
      before: soFar.before === undefined ? undefined : soFar.before + page.items.length,
      wasNamed: next.kind !== "count",
    }
    pages.push(read)
  }

  if (!itemsAt && pages.length === 1 && !moreAt(next) && !controls.namesNext) return withoutList(last.reply)
  const told: JsonObject = {
    read: pages.length,
    more: moreAt(next),
    stopped_because: next.kind === "none" ? next.why : stopped,
    assumed,
    // `select` may drop what names the next page from the body.
    next_cursor: next.kind === "token" ? next.value : undefined,
    next_query: next.kind === "count" ? { [next.name]: next.value } : undefined,
  }
  const replies = pages.map(({ reply }) => reply)
  const path = itemsAt
  const value = path ? yield* inSlices(() => joined(replies.map(valueOf), path)) : valueOf(last.reply)
  return {
    ...last.reply,
    body: { kind: "json", value },
    facts: {
      ...Object.assign({}, ...replies.map(flawsOf)),
      ...last.reply.facts,
      etag: undefined,
      pages: told,
    },
  }
}, Effect.scoped)
