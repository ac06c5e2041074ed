import { isDeepStrictEqual } from "node:util"
import {
  type ApiRequest,
  type CallContext,
  isList,
  isObject,
  type Json,
  type JsonObject,
  printJson,
  type Reply,
  type ToolRefused,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { MAX_ANSWER_BYTES } from "../client/apiClient.ts"
import { withQuery } from "../client/credential.ts"
import { type Exchanged, urlOf } from "../client/redirects.ts"
import { nextLinkOf } from "../model/answer/facts.ts"
import type { Pagination } from "../model/Operation.ts"
import { valueAt, withValue } from "../model/paths.ts"
import { textOfValue } from "../model/request/styles.ts"
import type { Sender } from "./send.ts"

/** Links to a page's neighbours, of which only the last page's hold. */
const isNavigation = (name: string, lists: ReadonlyArray<Json>): boolean =>
  /^_?links$/i.test(name) && lists.flat().every((link) => isObject(link) && "rel" in link)

/** Where the lists are: the declared items or the answer itself, and each top-level one, such as `included`. */
function listPaths(pages: ReadonlyArray<Json>, pagination: Pagination | undefined): Array<Array<string>> {
  if (isList(pages[0])) return [[]]
  const keys = pages
    .filter(isObject)
    .flatMap((page) => Object.keys(page).filter((key) => isList(page[key]) && key !== pagination?.items))
  const declared = pagination?.items ? [pagination.items.split(".")] : []
  return [...declared, ...[...new Set(keys)].map((key) => [key])]
}

/** The last page with the lists of all. Beside the items, a list that every page repeats, as of columns, stays one. */
function joined(pages: ReadonlyArray<Json>, pagination: Pagination | undefined): Json {
  const paths = listPaths(pages, pagination)
  return paths.reduce(
    (whole, path) => {
      const name = path.join(".")
      const lists = pages.map((page) => valueAt(page, path) ?? [])
      const mayBeAside = paths.length > 1 && name !== pagination?.items
      const stays =
        mayBeAside && (isNavigation(name, lists) || lists.every((list) => isDeepStrictEqual(list, lists[0])))
      return stays ? whole : withValue(whole, path, lists.flat())
    },
    pages.at(-1) ?? null,
  )
}

function cursorOf(page: Json, pagination: Pagination): string | undefined {
  const cursor = valueAt(page, pagination.cursor.split("."))
  return cursor ? textOfValue(cursor) : undefined
}

const continues = ({ body }: Reply, previous: Json): boolean =>
  body.kind === "json" && (isList(previous) ? isList(body.value) : isObject(body.value))

/** What is wrong with one page is wrong with the whole. */
const flawsOf = ({ facts = {} }: Reply): JsonObject =>
  Object.fromEntries(
    Object.entries(facts).filter(([name]) => /^(incomplete|redacted|undecodable)$/.test(name)),
  )

function nextRequest(
  sender: Sender,
  { request, response }: Exchanged,
  page: Json,
  pagination: Pagination | undefined,
): ApiRequest | undefined {
  if (pagination) {
    const cursor = cursorOf(page, pagination)
    return cursor ? { ...request, path: withQuery(request.path, pagination.parameter, cursor) } : undefined
  }
  const link = nextLinkOf(response)
  const url = link === undefined ? null : URL.parse(link, urlOf(request).href)
  return url ? sender.redirect(request, url) : undefined
}

/** Reads up to `most` pages, and answers the last one with the lists of all. It always says whether more remain. */
export const readPages = Effect.fnUntraced(function* (
  sender: Sender,
  context: CallContext,
  first: ApiRequest,
  most: number,
  pagination: Pagination | undefined,
): Effect.fn.Return<Reply, ToolRefused> {
  let exchanged = yield* sender.exchange(context, first)
  let last = sender.reply(context, exchanged)
  if (last.isError) return last
  if (last.body.kind !== "json" || listPaths([last.body.value], pagination).length === 0)
    return {
      ...last,
      facts: { ...last.facts, pages: { read: 1, note: "The answer holds no list to continue." } },
    }

  const pages = [valueOf(last)]
  let flaws: JsonObject = {}
  const seen = new Set([first.path])
  let bytes = exchanged.response.body.length
  let stopped: string | undefined
  for (
    let next: ApiRequest | undefined;
    (next = nextRequest(sender, exchanged, valueOf(last), pagination));
  ) {
    if (pages.length >= most) stopped = `${most} pages were asked for`
    else if (bytes > MAX_ANSWER_BYTES) stopped = "the pages so far are as large as one answer may be"
    else if (seen.has(next.path)) stopped = "the API gave the same next page again"
    if (stopped) break
    seen.add(next.path)
    const result = yield* Effect.result(sender.exchange(context, next))
    const reply = Result.isSuccess(result) ? sender.reply(context, result.success) : undefined
    if (Result.isFailure(result) || !reply || reply.isError || !continues(reply, valueOf(last))) {
      stopped = `the next page failed: ${Result.isFailure(result) ? result.failure.message : printJson(valueOf(reply ?? last)).slice(0, 300)}`
      break
    }
    exchanged = result.success
    flaws = { ...flaws, ...flawsOf(last) }
    last = reply
    pages.push(valueOf(reply))
    bytes += exchanged.response.body.length
  }
  if (!stopped && !pagination && last.facts?.next_page) stopped = "the next page is on another origin"
  const told: JsonObject = {
    read: pages.length,
    more: stopped !== undefined,
    stopped_because: stopped,
    // `select` may drop the cursor from the body.
    next_cursor: pagination && cursorOf(valueOf(last), pagination),
  }
  return {
    ...last,
    body: { kind: "json", value: joined(pages, pagination) },
    facts: { ...flaws, ...last.facts, etag: undefined, pages: told },
  }
})
