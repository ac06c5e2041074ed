import {
  atOnce,
  eachMatch,
  filterInSteps,
  type Json,
  JsonTooLarge,
  keptSteps,
  keysOf,
  mapInSteps,
  memberOf,
  outweighs,
  parseInSteps,
  splitQuery,
  type Steps,
} from "@countersign/core"
import { listOf, objectOf, textOf } from "../loose.ts"
import { essenceOf, isJsonType } from "../mediaTypes.ts"
import type { BuiltRequest, EncodedBody } from "./body.ts"
import { textOfValue } from "./styles.ts"
import { Unsendable } from "./Unsendable.ts"

/** A header, query parameter or body field that has a server take the request for one of another method. */
export interface MethodOverride {
  /** As an argument, such as `body._method`. */
  readonly field: string
  /** In upper case. */
  readonly method: string
}

/** `_method` of Rails, Laravel and Spring (PHP reads `.method` as that), Google's `$httpMethod`, and the headers. */
const isOverrideName = (name: string): boolean =>
  /^ *([_.$](http_?)?method|(x[-_])?(http[-_])?method[-_]override|x[-_]http[-_]method)(\[.*)?$/i.test(name)

const mayOverride = (text: string): boolean => /method/i.test(text)

type Field = readonly [name: string, value: Json]

/** A request has one method, so more are no honest use. Each is matched against every route, so a long one counts as several. */
const MOST_OVERRIDES = 20

/** The word "method", in which any letter may be escaped. */
const SPELT_METHOD = /(?:m|%[46]d)(?:e|%[46]5)(?:t|%[57]4)(?:h|%[46]8)(?:o|%[46]f)(?:d|%[46]4)/i

/** Only fields that may be overrides are decoded, since a form can be huge. */
function* formFields(text: string): Steps<Array<Field>> {
  const fields: Array<Field> = []
  yield* eachMatch(text, /[^&]+/g, ([pair]) => {
    if (SPELT_METHOD.test(pair.split("=", 1).join())) fields.push(...new URLSearchParams(`&${pair}`))
  })
  return fields
}

const PART_NAME = /\bname="?([^";\r\n]{1,40})/g
const PART_TEXT = /^"?(?:[^\n]{0,200}\n){1,4}?\r?\n([^\r\n]{0,40})/

function* partFields(text: string): Steps<Array<Field>> {
  const fields: Array<Field> = []
  yield* eachMatch(text, PART_NAME, ({ 0: whole, 1: name = "", index }) => {
    const value = isOverrideName(name) ? PART_TEXT.exec(text.slice(index + whole.length))?.[1] : undefined
    if (value !== undefined) fields.push([name, value])
  })
  return fields
}

function* jsonFields(body: Json): Steps<Array<Field>> {
  const fields = objectOf(body)
  const names = yield* filterInSteps(keysOf(fields), mayOverride)
  return yield* mapInSteps(names, (name): Field => [name, fields[name] ?? null])
}

/** The fields that a server finds in the body, also in one that the caller wrote out as text or as a file. */
function* bodyFields({ isJson, shown, bytes, contentType }: EncodedBody): Steps<ReadonlyArray<Field>> {
  if (isJson) return yield* jsonFields(shown)
  const [type, parts] = [essenceOf(contentType), listOf(shown)]
  if (parts.length > 0)
    return parts.map((part) => [textOf(memberOf(part, "name")), textOf(memberOf(part, "text"))])
  if (type.endsWith("urlencoded")) return yield* formFields(Buffer.from(bytes).toString())
  if (type.startsWith("multipart/")) return yield* partFields(Buffer.from(bytes).toString())
  try {
    return isJsonType(type) ? yield* jsonFields(yield* parseInSteps(Buffer.from(bytes), JSON.parse)) : []
  } catch (error) {
    if (error instanceof JsonTooLarge) throw new Unsendable("body", error.message)
    return []
  }
}

function* overridesAmong(group: string, all: ReadonlyArray<Field>): Steps<Array<MethodOverride>> {
  const fields = yield* filterInSteps(all, ([name]) => isOverrideName(name))
  const values = fields.slice(0, MOST_OVERRIDES + 1).map(([, value]) => value)
  if (outweighs(values, MOST_OVERRIDES + 1, (text) => 1 + (text.length >> 4)))
    throw new Unsendable(
      `${group}.${fields[0]?.[0].slice(0, 100)}`,
      "would change the method, and is too long for one: leave it out",
    )
  return fields.flatMap(([name, value]) =>
    [value ?? []]
      .flat()
      .flatMap((one) => textOfValue(one).split(","))
      .map((method) => ({ field: `${group}.${name.slice(0, 100)}`, method: method.trim().toUpperCase() })),
  )
}

/** Run ahead of `methodOverridesIn`, it spares that the long part. Throws `Unsendable`. */
export const overridesInBody: (body: EncodedBody) => Steps<Array<MethodOverride>> = keptSteps(
  function* (body) {
    return yield* overridesAmong("body", yield* bodyFields(body))
  },
)

function* overridesIn({ path, headers, body }: BuiltRequest): Steps<Array<MethodOverride>> {
  return [
    ...(yield* overridesAmong("headers", Object.entries(headers))),
    ...(yield* overridesAmong("query", yield* formFields(splitQuery(path)[1]))),
    ...(body ? yield* overridesInBody(body) : []),
  ]
}

/** Read from the finished request, so that it does not matter which argument put an override there. */
export function methodOverridesIn(request: BuiltRequest): Array<MethodOverride> {
  const { path, headers, body } = request
  // A plain read pays for no more than this.
  if (!body && !mayOverride(path) && !Object.keys(headers).some(mayOverride)) return []
  return atOnce(overridesIn(request)).filter(({ method }) => method !== "" && method !== request.method)
}

/**
 * Whether the API might write although it is asked for a dry run. Another method's operation may know none, and
 * Kubernetes ignores the query of a DELETE that has a body.
 */
export const mayIgnoreDryRun = (request: BuiltRequest): boolean =>
  (request.method === "DELETE" && request.body !== undefined) || methodOverridesIn(request).length > 0
