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

/** The declared place of the items, or else the answer itself or its longest list. */
function itemsPath(page: Json, pagination: Pagination | undefined): ReadonlyArray<string> | undefined {
  if (pagination?.items) return pagination.items.split(".")
  if (!isObject(page)) return isList(page) ? [] : undefined
  const lists = Object.entries(page).flatMap(([key, value]) =>
    isList(value) ? [{ key, length: value.length }] : [],
  )
  const longest = lists.toSorted((a, b) => b.length - a.length)[0]
  return longest && [longest.key]
}

function nextRequest(
  sender: Sender,
  { request, response }: Exchanged,
  page: Json,
  pagination: Pagination | undefined,
): ApiRequest | undefined {
  if (pagination) {
    const cursor = valueAt(page, pagination.cursor.split("."))
    return cursor
      ? { ...request, path: withQuery(request.path, pagination.parameter, textOfValue(cursor)) }
      : undefined
  }
  const link = nextLinkOf(response)
  const url = link === undefined ? null : URL.parse(link, urlOf(request).href)
  return url ? sender.redirect(request, url) : undefined
}

/** Reads up to `most` pages, and answers the last one with the items of all. It always says whether more remain. */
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
  const path = last.body.kind === "json" ? itemsPath(last.body.value, pagination) : undefined
  if (!path)
    return {
      ...last,
      facts: { ...last.facts, pages: { read: 1, note: "The answer holds no list to continue." } },
    }

  const itemsOf = (reply: Reply) => valueAt(valueOf(reply), path) ?? []
  const pages = [itemsOf(last)]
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
    if (
      Result.isFailure(result) ||
      !reply ||
      reply.isError ||
      !isList(itemsOf(reply)) ||
      reply.body.kind !== "json"
    ) {
      stopped = `the next page failed: ${Result.isFailure(result) ? result.failure.message : printJson(valueOf(reply ?? last)).slice(0, 300)}`
      break
    }
    exchanged = result.success
    last = reply
    pages.push(itemsOf(reply))
    bytes += exchanged.response.body.length
  }
  if (!stopped && !pagination && last.facts?.next_page) stopped = "the next page is on another origin"
  const told: JsonObject = { read: pages.length, more: stopped !== undefined, stopped_because: stopped }
  return {
    ...last,
    body: { kind: "json", value: withValue(valueOf(last), path, pages.flat()) },
    facts: { ...last.facts, etag: undefined, pages: told },
  }
})
