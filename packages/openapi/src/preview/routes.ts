// Which operations speak of the same thing, by their paths.
import {
  type Json,
  type JsonObject,
  keptWith,
  memberOf,
  PATH_VARIABLE,
  plainJson,
  type StepDraft,
  valueAt,
} from "@countersign/core"
import { objectOf, textOf } from "../model/loose.ts"
import type { Operation } from "../model/Operation.ts"
import { parseTemplate } from "../model/request/template.ts"
import { argumentOf, withheldArguments } from "../model/schema/input.ts"
import type { Api } from "../tool/Api.ts"

/** A call of an operation. */
export interface Address {
  readonly operation: Operation
  readonly args: JsonObject
}

/** The call as it is stored. */
export const draftOf = ({ operation, args }: Address): StepDraft => ({ name: operation.name, args })

const templateOf = keptWith(({ path, parameters }: Operation) => parseTemplate(path, parameters))

/** The path with each variable as `{}`, since two operations on one thing may name theirs differently. */
export function shapeOf(operation: Operation): string {
  const { path, query } = templateOf(operation)
  return `${path}${query && `?${query}`}`.replace(PATH_VARIABLE, "{}")
}

export const variablesOf = (operation: Operation): ReadonlyArray<string> => templateOf(operation).variables

export const pathValuesOf = ({ operation, args }: Address): Array<string> =>
  variablesOf(operation).map((name) => textOf(plainJson(memberOf(args.path, name) ?? null)))

const routesOf = keptWith(
  ({ operations }: Api) => new Map(operations.map((one) => [`${one.method} ${shapeOf(one)}`, one])),
)

export const operationAt = (api: Api, method: string, shape: string): Operation | undefined =>
  routesOf(api).get(`${method} ${shape}`)

/** The GET of this shape, unless it acts or only ever answers that something is so. */
export function readerAt(api: Api, shape: string): Operation | undefined {
  const reader = operationAt(api, "GET", shape)
  const successes = Object.keys(objectOf(reader?.source.responses)).filter((status) => status.startsWith("2"))
  return reader?.effect === "read" && successes.join() !== "204" ? reader : undefined
}

/** Whether the path ends in a variable, and so names one thing among several. */
export const isItem = (shape: string): boolean => /\{\}[^/:]*\/?$/.test(shape)

/** The GET of one item of this collection. */
export function itemReaderOf(api: Api, shape: string): Operation | undefined {
  const [, stem, end] = /^(.*?)(\/|\.\w+)?$/.exec(shape) ?? []
  return readerAt(api, `${stem}/{}${end ?? ""}`) ?? readerAt(api, `${stem}/{}`)
}

/** The GET of the nearest item above this path. */
export function parentReaderOf(api: Api, shape: string): Operation | undefined {
  const above = [...shape.matchAll(/\{\}(?=[/:].)/g)].map(({ index }) => shape.slice(0, index + 2))
  return above
    .reverse()
    .map((stem) => readerAt(api, stem) ?? readerAt(api, `${stem}/`))
    .find(Boolean)
}

/** The names in `to` of the variables that the two paths share, with their names in `from`. */
function sharedVariables(from: Operation, to: Operation): Map<string, string> {
  const [own, other] = [shapeOf(from).split("{}"), shapeOf(to).split("{}")]
  return new Map(
    variablesOf(to).flatMap((name, at) => {
      const source = variablesOf(from)[at]
      const agrees = other.slice(0, at + 1).every((literal, index) => literal === own[index])
      return agrees && source !== undefined ? [[name, source]] : []
    }),
  )
}

/** These are for one request alone. */
const SINGLE_USE = /^(if_match|idempotency_key|if-.*)$/i

/**
 * A call of another operation, with those of this call's arguments that it takes too, such as a workspace or a
 * selector. `more` gives parameters by `place.name`.
 */
export function addressOf(api: Api, from: Address, to: Operation, more: JsonObject = {}): Address {
  const withheld = withheldArguments(to)
  const variables = sharedVariables(from.operation, to)
  const args: Record<string, Json | undefined> = {}
  for (const parameter of to.parameters) {
    const [group, name] = argumentOf(parameter, api.headerArguments)
    const source = parameter.in === "path" ? (variables.get(parameter.name) ?? "") : name
    const value =
      more[`${group}.${name}`] ?? valueAt(from.args, source === undefined ? [group] : [group, source])
    const isWithheld = withheld.includes(`${name === undefined ? "headers" : group}.${parameter.name}`)
    if (value === undefined || isWithheld || SINGLE_USE.test(name ?? group)) continue
    args[group] = name === undefined ? value : { ...objectOf(args[group]), [name]: value }
  }
  return { operation: to, args: plainJson(args) }
}
