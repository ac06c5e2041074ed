import {
  asName,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keysAtEnds,
  keysOf,
  memberOf,
  type Steps,
  VALUES_IN_A_STEP,
} from "@countersign/core"
import { listOf, numberOf, objectOf, textOf } from "../loose.ts"

/** A value of an answer, outside its lists, that may say something of its pages. */
export interface Sign {
  /** As `plainName` writes it. */
  readonly name: string
  readonly value: Json
}

/** One spelling for `next_page_token`, `nextPageToken`, `X-Next-Page-Token` and `@odata.nextLink`. */
export const plainName = (name: string): string =>
  asName(name)
    .toLowerCase()
    .replace(/^x-(ms-)?|^@?odata\./, "")
    .replace(/[^a-z]/g, "")

const MAX_DEPTH = 3
/** What an object of many thousand members says of its pages stands at one of its ends. */
const SEARCHED_AT_EACH_END = 1000
const HOLDERS_IN_A_STEP = 256

/** The objects in which APIs keep what they say of a page. Any other may be the caller's own data. */
export const isEnvelope = (name: string): boolean =>
  /^(meta(data)?|(response|list|resultset)meta(data)?|links?|pag(ing|es?|er|ination|einfo|eable|emeta)|cursors?|info|resultinfo|additionaldata|data|d|results?|response|hits)$/.test(
    name,
  )

export const isNextName = (name: string): boolean =>
  /^next(page|records|results)?(link|ur[li]|href|path|token|cursor|marker|key|offset|start|id|number|num)?$|^cursornext$/.test(
    name,
  )

/** Some APIs give the next page's token under such a name, and some repeat this page's. */
export const isTokenName = (name: string): boolean =>
  /^(continue|continuation|(continuation|page|pagination|skip)token|(end|after|page)?cursor|after|marker|bookmark|scrollid)$/.test(
    name,
  )

/** The scalars of an answer and of its envelopes. A `next` that is an object or a link relation gives what it holds. */
export function signsIn(body: Json, depth = 1): Array<Sign> {
  const object = objectOf(body)
  return keysAtEnds(keysOf(object), SEARCHED_AT_EACH_END).flatMap((key): Array<Sign> => {
    const [name, value = null] = [plainName(key), object[key]]
    if (isList(value)) {
      const next =
        /^links?$/.test(name) &&
        value.find((link) => (memberOf(link, "rel") ?? memberOf(link, "relation")) === "next")
      return next ? [{ name: "next", value: memberOf(next, "href") ?? memberOf(next, "url") ?? null }] : []
    }
    if (!isObject(value)) return [{ name, value }]
    if (isNextName(name))
      return signsIn(value, MAX_DEPTH).map((inner) => ({ ...inner, name: `next${inner.name}` }))
    if (name === "total")
      return [{ name: value.relation === "gte" ? "estimatedtotal" : name, value: value.value ?? null }]
    return depth < MAX_DEPTH && isEnvelope(name) ? signsIn(value, depth + 1) : []
  })
}

/** The first of these signs that is a whole number. */
export const countIn = (signs: ReadonlyArray<Sign>, names: RegExp): number | undefined =>
  signs
    .filter(({ name }) => names.test(name))
    .map(({ value }) => numberOf(value))
    .find((count) => Number.isSafeInteger(count) && Number(count) >= 0)

/** Whether more remain, if the answer says so in as many words. */
export function moreIn(signs: ReadonlyArray<Sign>): boolean | undefined {
  for (const { name, value } of signs) {
    if (value !== true && value !== false && value !== "true" && value !== "false") continue
    const flag = value === true || value === "true"
    if (
      /^(has)?more(items|results|pages|records|data|itemsincollection)?$|^hasnext(page)?$|^istruncated$/.test(
        name,
      )
    )
      return flag
    if (/^(is)?last(page)?$/.test(name)) return !flag
  }
  return undefined
}

const ITEM_NAMES =
  /^(items|data|results?|values?|hits|records|rows|content|elements|entries|entry|list|objects|resources|nodes|edges|keys)$/
const ASIDE_NAMES = /^(links?|errors|warnings|schemas|columns|included|facets|sort)$/

function rankOf(key: string, list: ReadonlyArray<Json>): number {
  const name = plainName(key)
  if (ITEM_NAMES.test(name)) return 4
  return (ASIDE_NAMES.test(name) ? -4 : 0) + Number(list.length > 0) + Number(isObject(list[0]))
}

/** Gives each member of an object, with a pause now and then. */
function* eachMember(object: JsonObject, take: (key: string, member: Json | undefined) => void): Steps<void> {
  for (const [index, key] of keysOf(object).entries()) {
    take(key, object[key])
    if ((index + 1) % VALUES_IN_A_STEP === 0) yield
  }
}

/** The paths of the lists in an answer, the one that most likely holds its items first. */
export function* listPathsIn(body: Json): Steps<Array<Array<string>>> {
  if (isList(body)) return [[]]
  const found: Array<{ path: Array<string>; rank: number; length: number }> = []
  function note(outer: Array<string>, key: string, list: Json | undefined): void {
    if (isList(list)) found.push({ path: [...outer, key], rank: rankOf(key, list), length: list.length })
  }
  const root = objectOf(body)
  let hasList = false
  yield* eachMember(root, (_, member) => (hasList ||= isList(member)))
  for (const [index, key] of keysOf(root).entries()) {
    const [member, name] = [root[key], plainName(key)]
    note([], key, member)
    if (isObject(member) && (!hasList || ITEM_NAMES.test(name) || /^(embedded|d|response)$/.test(name)))
      yield* eachMember(member, (inner, list) => note([key], inner, list))
    if ((index + 1) % HOLDERS_IN_A_STEP === 0) yield
  }
  return found
    .filter(({ length, rank }) => length > 0 || rank >= 0)
    .sort((a, b) => b.rank - a.rank || b.length - a.length)
    .map(({ path }) => path)
}

export const lastIdOf = (items: Json | undefined): string => textOf(memberOf(listOf(items).at(-1), "id"))
