import { entriesOf, isList, isObject, type Json, memberOf } from "@countersign/core"
import { listOf, numberOf, objectOf, textOf } from "../loose.ts"

/** A value of an answer, outside its lists, that may say something of its pages. */
export interface Sign {
  /** As `plainName` writes it. */
  readonly name: string
  readonly value: Json
}

/** One spelling for `next_page_token`, `nextPageToken`, `X-Next-Page-Token` and `@odata.nextLink`. */
export const plainName = (name: string): string =>
  name
    .toLowerCase()
    .replace(/^x-(ms-)?|^@?odata\./, "")
    .replace(/[^a-z]/g, "")

const MAX_DEPTH = 3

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
  return entriesOf(objectOf(body)).flatMap(([key, value]): Array<Sign> => {
    const name = plainName(key)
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

/** The paths of the lists in an answer, the one that most likely holds its items first. */
export function listPathsIn(body: Json): Array<Array<string>> {
  if (isList(body)) return [[]]
  const within = (
    value: Json,
    path: Array<string>,
  ): Array<{ path: Array<string>; list: ReadonlyArray<Json> }> =>
    entriesOf(objectOf(value)).flatMap(([key, member]) => {
      if (isList(member)) return [{ path: [...path, key], list: member }]
      const mayHoldItems = ITEM_NAMES.test(plainName(key)) || /^(embedded|d|response)$/.test(plainName(key))
      return path.length === 0 && (mayHoldItems || !Object.values(objectOf(value)).some(isList))
        ? within(member, [key])
        : []
    })
  const rank = ({ path, list }: { path: Array<string>; list: ReadonlyArray<Json> }) => {
    const name = plainName(path.at(-1) ?? "")
    if (ITEM_NAMES.test(name)) return 4
    return (ASIDE_NAMES.test(name) ? -4 : 0) + Number(list.length > 0) + Number(isObject(list[0]))
  }
  return within(body, [])
    .filter((found) => found.list.length > 0 || rank(found) >= 0)
    .sort((a, b) => rank(b) - rank(a) || b.list.length - a.list.length)
    .map(({ path }) => path)
}

export const lastIdOf = (items: Json | undefined): string => textOf(memberOf(listOf(items).at(-1), "id"))
