import { type ApiResponse, type Json, valueAt } from "@countersign/core"
import { nextLinkOf } from "../answer/facts.ts"
import { numberOf } from "../loose.ts"
import type { Pagination, Parameter } from "../Operation.ts"
import { textOfValue } from "../request/styles.ts"
import { type Controls, OFFSET, PAGE } from "./controls.ts"
import { countIn, isNextName, isTokenName, lastIdOf, moreIn, plainName, type Sign, signsIn } from "./signs.ts"

export interface Page {
  readonly query: URLSearchParams
  readonly response: ApiResponse
  readonly body: Json
  readonly items: ReadonlyArray<Json>
}

/** What the pages before this one showed. */
export interface SoFar {
  /** How many items lie before this page, if that is known. */
  readonly before: number | undefined
  /** The API itself named this page, so it would name the next. */
  readonly wasNamed: boolean
}

export type NextPage =
  | { readonly kind: "link"; readonly href: string; readonly inBody: boolean }
  | { readonly kind: "token"; readonly parameter: Pick<Parameter, "in" | "name">; readonly value: string }
  /** We counted, so the page may turn out empty unless the answer said that there is `more`. */
  | {
      readonly kind: "count"
      readonly name: string
      readonly value: number
      readonly more: boolean
      readonly assumed?: string | undefined
    }
  | { readonly kind: "none"; readonly more: boolean | "unknown"; readonly why?: string }

const END: NextPage = { kind: "none", more: false }
const TOTAL =
  /^total(count|items|results|elements|entries|records|hits|size|rows|itemcount|recordcount)?$|^(paginationtotal(count)?|nbhits|numfound|hydratotalitems)$/
/** These may be an estimate, or the size of this page, so they can show that more remain but not that none do. */
const LOOSE_TOTAL = /^(count|estimatedtotal(hits)?)$/
const PAGE_COUNT = /^(total|num|nb)?pages$|^(total)?pagecount$|^lastpage$/

const isLink = (value: Json): value is string =>
  typeof value === "string" && /^(https?:\/\/|\?|\.{0,2}\/?[\w./-]*\?[^=]+=|\/[\w.-]+\/[\w./-]*$)/.test(value)

/** For a cursor 0 is the end, as in Redis. For an id or an offset it is a value. */
const isGiven = ({ name, value }: Sign): boolean =>
  value !== null &&
  value !== "" &&
  typeof value !== "boolean" &&
  !(/cursor|page$/.test(name) && numberOf(value) === 0)

/** The parameter that takes what the answer gives under this name. */
function takerOf({ name, value }: Sign, { parameters, token, page, offset }: Controls) {
  const stem = name.replace(/^next/, "")
  const called = (wanted: string | undefined) => parameters.find((one) => plainName(one.name) === wanted)
  const counter =
    typeof value === "number" && name === "next"
      ? (called("from") ?? called(plainName((page ?? offset)?.name ?? "-")))
      : undefined
  return (
    called(name) ??
    called(stem || undefined) ??
    token ??
    counter ??
    (PAGE.test(stem) ? called(plainName(page?.name ?? "-")) : undefined)
  )
}

/** The next page, where the answer names it by a link or a token. */
function namedIn(page: Page, signs: ReadonlyArray<Sign>, controls: Controls): NextPage | undefined {
  const given = signs.filter(isGiven)
  const nexts = given.filter(({ name }) => isNextName(name) || name === "nextafter")
  const href = nexts
    .filter(({ name }) => !/token|cursor|marker|key/.test(name))
    .map(({ value }) => value)
    .find(isLink)
  if (href !== undefined) return { kind: "link", href, inBody: true }
  // Airtable's `offset` is a token.
  const others = given.filter(
    ({ name, value }) => isTokenName(name) || (name === "offset" && numberOf(value) === undefined),
  )
  for (const sign of [...nexts, ...(signs.some(({ name }) => isNextName(name)) ? [] : others)]) {
    const [parameter, value] = [takerOf(sign, controls), textOfValue(sign.value)]
    const repeatsOurs = parameter && !nexts.includes(sign) && page.query.get(parameter.name) === value
    if (parameter && !repeatsOurs) return { kind: "token", parameter, value }
  }
  return undefined
}

/** The next page by our own count of items or pages. */
function countedFrom(
  { query, items }: Page,
  signs: ReadonlyArray<Sign>,
  { offset, page }: Controls,
  more: boolean,
): NextPage | undefined {
  const asked = (name: string) => numberOf(query.get(name))
  if (offset && !(page && query.has(page.name))) {
    const current = asked(offset.name) ?? countIn(signs, OFFSET) ?? offset.first ?? 0
    return { kind: "count", name: offset.name, value: current + items.length, more }
  }
  if (!page) return undefined
  const current = asked(page.name) ?? page.first ?? countIn(signs, PAGE)
  const assumed = current === undefined ? `that the first ${page.name} is 1` : undefined
  return { kind: "count", name: page.name, value: (current ?? 1) + 1, more, assumed }
}

/** How many items lie before the page that this query asks for, if that can be told. */
export function itemsBefore(query: URLSearchParams, { offset, page, token }: Controls): number | undefined {
  if (
    (token && query.has(token.name)) ||
    (page && query.has(page.name) && Number(query.get(page.name)) > (page.first ?? 1))
  )
    return undefined
  const skipped = offset && query.has(offset.name) ? Number(query.get(offset.name)) - (offset.first ?? 0) : 0
  return Number.isNaN(skipped) ? undefined : skipped
}

/** What the answer's totals say of further items, if they say anything. */
function moreByTotals(
  { items, query }: Page,
  signs: ReadonlyArray<Sign>,
  controls: Controls,
  before: number | undefined,
): boolean | undefined {
  const total = countIn(signs, TOTAL)
  if (before !== undefined) {
    if (before + items.length < (total ?? countIn(signs, LOOSE_TOTAL) ?? 0)) return true
    // Some APIs give the size of the page as the total, so a full page that is "all" proves nothing.
    const mayBePageSize = total === items.length && numberOf(query.get(controls.size ?? "")) === total
    if (total !== undefined && !mayBePageSize) return false
  }
  const pages = countIn(signs, PAGE_COUNT)
  const number = countIn(signs, PAGE) ?? numberOf(query.get(controls.page?.name ?? ""))
  if (pages === undefined || number === undefined) return undefined
  return number + (controls.page?.first === 0 ? 1 : 0) < pages
}

/** Where the list goes on. It ends only where the answer shows that, and otherwise `more` is unknown. */
export function nextPageOf(
  page: Page,
  controls: Controls,
  pagination: Pagination | undefined,
  { before, wasNamed }: SoFar,
): NextPage {
  const { response, items, query } = page
  if (response.incomplete) return { kind: "none", more: "unknown", why: "a page did not arrive whole" }
  const cursor = pagination && valueAt(page.body, pagination.cursor.split("."))
  if (cursor)
    return {
      kind: "token",
      parameter: { in: "query", name: pagination.parameter },
      value: textOfValue(cursor),
    }

  const headers = Object.entries(response.headers).map(([name, value = ""]) => ({
    name: plainName(name),
    value,
  }))
  const signs = [...signsIn(page.body), ...headers]
  const said = moreIn(signs)
  if (said === false) return END
  const href = nextLinkOf(response)
  if (href !== undefined) return { kind: "link", href, inBody: false }
  const named = pagination ? undefined : namedIn(page, signs, controls)
  if (named) return named
  const { token } = controls
  if (said && token && plainName(token.name).includes("after") && lastIdOf(items))
    return { kind: "token", parameter: token, value: lastIdOf(items) }

  const nexts = pagination ? [] : signs.filter(({ name }) => isNextName(name) || name.startsWith("continu"))
  const wouldName =
    pagination !== undefined ||
    wasNamed ||
    controls.namesNext ||
    nexts.length > 0 ||
    /rel="?(prev|first|last)/.test(response.headers.link ?? "")
  const isPlain = said === true || nexts.some(isGiven)
  const more = isPlain || moreByTotals(page, signs, controls, before)
  if (more === false || (!more && (wouldName || items.length === 0))) return END

  const canCount = items.length > 0 && !query.has(pagination?.parameter ?? token?.name ?? "")
  const counted = canCount ? countedFrom(page, signs, controls, more === true) : undefined
  if (counted) return counted
  if (!more)
    return { kind: "none", more: "unknown", why: "the answer does not say whether it is the whole list" }
  return isPlain || (items.length > 0 && !wouldName)
    ? { kind: "none", more: true, why: "the answer shows that more remain, but not how to ask for them" }
    : { kind: "none", more: "unknown", why: "the pages ended, though the API counts more items" }
}
