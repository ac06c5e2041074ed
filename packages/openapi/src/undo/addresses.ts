// Where a thing that a POST has made may be found. Each is only a candidate, until its GET gives that very thing.
import { unescape } from "node:querystring"
import {
  entriesOf,
  type Json,
  type JsonObject,
  keptWith,
  memberOf,
  plainJson,
  type Reply,
  valueAt,
  keysOf,
} from "@countersign/core"
import { objectOf, textOf } from "../model/loose.ts"
import type { Operation } from "../model/Operation.ts"
import { stepsOfPointer } from "../model/paths.ts"
import { answerOf, followOrNothing, successesOf } from "../model/responses.ts"
import { withoutOptions } from "../preview/Place.ts"
import {
  type Address,
  addressOf,
  isItem,
  itemReaderOf,
  operationAt,
  readerAt,
  shapeOf,
  variablesOf,
} from "../preview/routes.ts"
import { Shape } from "../preview/schemas.ts"
import { birthOf, headMemberOf, idsOf, isScalar } from "../preview/Thing.ts"
import type { Api } from "../tool/Api.ts"
import type { Write } from "../tool/write.ts"

/** A thing that says it is older than this was not made by the write, whatever the status was. */
const NEW_MS = 10 * 60_000
const SELF_LINKS = [
  "url",
  "self",
  "href",
  "uri",
  "selfLink",
  "@id",
  "links.self",
  "links.self.href",
  "_links.self.href",
]

export const deleterOf = (api: Api, reader: Operation): Operation | undefined =>
  operationAt(api, "DELETE", shapeOf(reader))

const literalLength = (operation: Operation): number => shapeOf(operation).replaceAll("{}", "").length

/** The GETs of things that can be deleted, the most exact path first. */
const deletablesOf = keptWith((api: Api) =>
  api.operations
    .flatMap((one) => (one.method === "DELETE" && isItem(shapeOf(one)) && readerAt(api, shapeOf(one))) || [])
    .sort((a, b) => literalLength(b) - literalLength(a))
    .map((reader) => {
      const source = shapeOf(reader)
        .replace(/\/$/, "")
        .replace(/[$()*+.?[\\\]^|]/g, "\\$&")
        .replaceAll("{}", "([^/]+)")
      return { reader, matcher: new RegExp(`^${source}/?$`) }
    }),
)

function addressWith(write: Write, reader: Operation, values: JsonObject): Array<Address> {
  const given = entriesOf(values).map(([name, value]) => [`path.${name}`, value] as const)
  const isElsewhere = given.some(([name, value]) => textOf(reader.fixed?.[name] ?? value) !== textOf(value))
  return isElsewhere ? [] : [addressOf(write.api, withoutOptions(write), reader, Object.fromEntries(given))]
}

const ownUrlOf = ({ request }: Write): URL => new URL(request.origin + request.path)

function addressAt(write: Write, url: URL): Array<Address> {
  const { api, operation } = write
  const { prefix } = api.destinationOf(operation)
  // What is written to, or lies above it, was there before.
  if (`${ownUrlOf(write).pathname}/`.startsWith(`${url.pathname.replace(/\/$/, "")}/`)) return []
  const path = url.pathname.startsWith(`${prefix}/`) ? url.pathname.slice(prefix.length) : url.pathname
  const found = deletablesOf(api).find(({ matcher }) => matcher.test(path))
  const values = found?.matcher.exec(path)?.slice(1) ?? []
  if (!found) return []
  const named = variablesOf(found.reader).map((name, at) => [name, unescape(values[at] ?? "")])
  return addressWith(write, found.reader, Object.fromEntries(named))
}

/** OpenAPI's Link Objects, as far as they lead to one thing by values of the request and the answer. */
function linkedFrom(write: Write, answer: Json | undefined): Array<Address> {
  const { api, operation, args } = write
  const valueOf = (expression: Json): Json | undefined => {
    const [, pointer] = /^\$response\.body#(.*)$/.exec(textOf(expression)) ?? []
    const [, variable] = /^\$request\.path\.(.+)$/.exec(textOf(expression)) ?? []
    return pointer === undefined
      ? variable && memberOf(args.path, variable)
      : valueAt(answer, stepsOfPointer(pointer))
  }
  const links = successesOf(api.document, operation).flatMap((response) =>
    Object.values(objectOf(response.links)),
  )
  return links.flatMap((link) => {
    const { operationId, operationRef, parameters } = followOrNothing(api.document, link)
    const source = operationRef && api.document.resolve(textOf(operationRef))
    const linked = api.operations.find((one) => (source ? one.source === source : one.id === operationId))
    const reader = linked && isItem(shapeOf(linked)) && readerAt(api, shapeOf(linked))
    if (!reader) return []
    const values = variablesOf(linked).map((name, at) => [
      variablesOf(reader)[at],
      valueOf(memberOf(parameters, name) ?? memberOf(parameters, `path.${name}`) ?? null),
    ])
    return isScalar(values.at(-1)?.[1]) ? addressWith(write, reader, Object.fromEntries(values)) : []
  })
}

/** Below the collection, under each field that may be the thing's address. On Gitea an issue's `id` is not. */
function guessedFrom(write: Write, thing: Json | undefined): Array<Address> {
  const reader = itemReaderOf(write.api, shapeOf(write.operation))
  const variable = reader && variablesOf(reader).at(-1)
  if (!reader || !variable) return []
  const values = [variable, "number", "iid", "id", "uuid", "name", "slug", "key"].map((name) =>
    headMemberOf(thing, name),
  )
  return [...new Set(values.filter(isScalar))].flatMap((value) =>
    addressWith(write, reader, { [variable]: value }),
  )
}

/** A POST that only joins two things may answer 201 with one of them. */
function mayBeOlder({ args }: Write, thing: Json | undefined): boolean {
  const ids = Object.values(idsOf(thing)).map((id) => textOf(plainJson(id ?? null)))
  const isNamed = keysOf(objectOf(args.body)).some(
    (name) => /^(id|user_?id|member_?id)$/i.test(name) && ids.includes(textOf(memberOf(args.body, name))),
  )
  return (
    isNamed || Object.values(birthOf(thing)).some((time) => Date.now() - Date.parse(textOf(time)) > NEW_MS)
  )
}

const collectionOf = (shape: string) => shape.split("/").findLast((segment) => /^\w/.test(segment))

/** Whether the document shows where a thing that this POST makes could be read and deleted. */
export function willHaveAddress({ api, operation }: Write): boolean {
  const shape = shapeOf(operation)
  const below = itemReaderOf(api, shape)
  if (below && deleterOf(api, below)) return true
  const answer = new Shape(api.document, answerOf(api.document, operation).schema)
  return (
    SELF_LINKS.some((field) => answer.declares(field)) &&
    deletablesOf(api).some(
      ({ reader }) =>
        collectionOf(shapeOf(reader)) === collectionOf(shape) &&
        answer.equals(new Shape(api.document, answerOf(api.document, reader).schema)),
    )
  )
}

/** The address in the answer's `Location`. */
export function locatedBy(write: Write, { facts }: Reply): Array<Address> {
  const url = facts?.location ? URL.parse(textOf(facts.location), ownUrlOf(write).href) : null
  return url?.origin === write.request.origin ? addressAt(write, url) : []
}

export function addressesOf(
  write: Write,
  reply: Reply,
  answer: Json | undefined,
  thing: Json | undefined,
): Array<Address> {
  const shape = shapeOf(write.operation)
  // Behind a proxy an API names itself by another origin. Only the path is used.
  const ownLinks = SELF_LINKS.flatMap((field) => {
    const link = valueAt(thing, field.split("."))
    const url = typeof link === "string" && link !== "" ? URL.parse(link, ownUrlOf(write).href) : null
    return url ? addressAt(write, url) : []
  }).filter(({ operation }) => collectionOf(shapeOf(operation)) === collectionOf(shape))
  const told = [...locatedBy(write, reply), ...linkedFrom(write, answer), ...ownLinks]
  const isBelow = ({ operation }: Address) => operation === itemReaderOf(write.api, shape)
  return [
    ...told.filter((address) => isBelow(address) || !mayBeOlder(write, thing)),
    ...guessedFrom(write, thing),
  ]
}
