import { type Json, type JsonObject, keptByName, keptWith, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { numberOf, objectOf, textOf } from "../loose.ts"
import type { Operation, Parameter } from "../Operation.ts"
import { answerOf, followOrNothing, successesOf } from "../responses.ts"
import { partsOf } from "../schema/inPlace.ts"
import { withheldArguments } from "../schema/input.ts"
import { isEnvelope, isNextName, isTokenName, plainName } from "./signs.ts"

/** A parameter that counts items or pages. */
export interface Counter {
  readonly name: string
  /** Its value for the start of the list, if the document says. */
  readonly first: number | undefined
}

/** What an operation's document offers for turning its pages. */
export interface Controls {
  /** The parameters that we may set. */
  readonly parameters: ReadonlyArray<Parameter>
  readonly token: Parameter | undefined
  readonly offset: Counter | undefined
  readonly page: Counter | undefined
  readonly size: string | undefined
  /** Every page but the last is declared to name the next. */
  readonly namesNext: boolean
}

export const OFFSET = /^(page)?(offset|skip|start(at|index|position|row)?|first(result)?|skipcount)$/
export const PAGE = /^(current)?page(number|num|no|index)?$/
const SIZE =
  /^(page)?(limit|size|len)$|^(items|hits|results)?perpage$|^(top|take|count|rows|max|maxresults|maxitems|maxresultcount)$/
const TOKEN =
  /^(next(page)?(token|cursor|marker)?|start(ing)?(after|cursor|token|key)|afterid|pageafter|pageinfo)$/

const isTokenParameter = ({ name }: Parameter): boolean =>
  isTokenName(plainName(name)) || TOKEN.test(plainName(name))

const roleOf = keptByName((key) => {
  const name = plainName(key)
  return isNextName(name) || name.startsWith("continu") ? "next" : isEnvelope(name) ? "envelope" : "other"
})

/** The names that the answer's schema has for a next link or token. */
const declaresNext = keptWith((document: OpenApiDocument) => {
  const declares = (schema: Json | undefined, opensEnvelopes: boolean): boolean =>
    partsOf(document, schema).some(({ properties }) =>
      Object.keys(objectOf(properties)).some((key) => {
        const role = roleOf(key)
        return role === "envelope"
          ? opensEnvelopes && declares(memberOf(properties, key), false)
          : role === "next"
      }),
    )
  const inSchema = keptWith((schema: JsonObject) => declares(schema, true))
  // Many operations answer with one component, which is then looked through once.
  const namesNext = (schema: JsonObject) =>
    inSchema(Object.keys(schema).length === 1 ? followOrNothing(document, schema) : schema)
  return (operation: Operation): boolean =>
    successesOf(document, operation).some(({ headers }) =>
      Object.keys(objectOf(headers))
        .map(plainName)
        .some((name) => name === "link" || isNextName(name)),
    ) || namesNext(objectOf(answerOf(document, operation).schema))
})

const turnsPages = keptWith((parameter: Parameter): boolean => {
  const name = plainName(parameter.name)
  return (
    parameter.in !== "path" &&
    (isTokenParameter(parameter) || [OFFSET, PAGE, SIZE].some((kind) => kind.test(name)))
  )
})

/** Whether `pages` is worth its room in the tool's schema. */
export const mayPage = (document: OpenApiDocument, operation: Operation): boolean =>
  operation.pagination !== undefined ||
  operation.parameters.some(turnsPages) ||
  declaresNext(document)(operation)

export function controlsOf(document: OpenApiDocument, operation: Operation): Controls {
  const withheld = withheldArguments(operation)
  const parameters = operation.parameters.filter(
    ({ in: place, name }) =>
      (place === "query" && !withheld.includes(`query.${name}`)) ||
      (place === "header" && !withheld.includes(`headers.${name}`)),
  )
  const named = (kind: RegExp) =>
    parameters.filter((one) => one.in === "query" && kind.test(plainName(one.name)))
  const size = named(SIZE)[0]?.name

  function counterOf({ name, schema }: Parameter): Array<Counter> {
    const facts = objectOf(Object.assign({}, ...partsOf(document, schema).reverse()))
    const prose = textOf(facts.description)
    // A `start` is as often a time, or the name of the first item.
    const isVague = /^(start|startat|first)$/.test(plainName(name))
    if (
      isVague &&
      (!size || !/^(integer|number)$/.test(textOf(facts.type)) || /time|date|epoch/i.test(prose))
    )
      return []
    if (/token|cursor/i.test(prose) && !/^(integer|number)$/.test(textOf(facts.type))) return []
    const [, based, startsAt] =
      /\b(0|1|zero|one)[- ](?:based|indexed)|(?:start|begin)\w* (?:at|from|with) (0|1|zero|one)\b/i.exec(
        prose,
      ) ?? []
    const said = (based ?? startsAt)?.replace(/zero/i, "0").replace(/one/i, "1")
    return [
      {
        name,
        first: [said, facts.default, facts.minimum].map(numberOf).find((value) => value === 0 || value === 1),
      },
    ]
  }

  return {
    parameters,
    token: parameters.find(isTokenParameter),
    offset: named(OFFSET).flatMap(counterOf)[0],
    page: named(PAGE).flatMap(counterOf)[0],
    size,
    namesNext: declaresNext(document)(operation),
  }
}
