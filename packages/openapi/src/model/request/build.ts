import {
  type CredentialPlacement,
  entriesOf,
  isDestructive,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
} from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { essenceOf, isJsonType } from "../mediaTypes.ts"
import type { Operation, Parameter } from "../Operation.ts"
import { parameterKey } from "../parameters.ts"
import { acceptOf } from "../responses.ts"
import { argumentOf, type HeaderArguments } from "../schema/input.ts"
import { credentialParameters } from "../security.ts"
import type { Destination } from "../servers.ts"
import type { BuiltRequest, EncodedBody } from "./body.ts"
import { type MethodOverride, methodOverridesIn } from "./methodOverride.ts"
import { pathFiller } from "./path.ts"
import { mayServe, type Route } from "./rivals.ts"
import {
  asIs,
  checkStylable,
  escapeAll,
  expand,
  type Pair,
  pairsOf,
  queryOf,
  weightToEscape,
} from "./styles.ts"
import { Unsendable } from "./Unsendable.ts"

export interface RequestSettings {
  readonly destination: Destination
  readonly credential: CredentialPlacement | undefined
  readonly headerArguments: HeaderArguments
  /** Parameters that the operator's settings fill, as `parameterKey` writes them. */
  readonly filled: ReadonlyArray<string>
  /** Every route of the document, the excluded ones too. */
  readonly routes: ReadonlyArray<Route>
}

/** From valid arguments and their encoded body to the request. Throws `Unsendable`. */
export type BuildRequest = (
  args: JsonObject,
  body: EncodedBody | undefined,
  isUnchecked?: boolean,
) => BuiltRequest

const FORM = { style: "form", explode: true, allowReserved: false }

const asciiJson = (json: string): string =>
  json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)

export function requestBuilder(
  document: OpenApiDocument,
  operation: Operation,
  settings: RequestSettings,
): BuildRequest {
  const { method, effect, parameters } = operation
  const { destination, headerArguments } = settings
  const fillPath = pathFiller(operation, settings.routes)
  const accept = acceptOf(document, operation)
  const locations = new Map(
    parameters.map((parameter) => [parameter, argumentOf(parameter, headerArguments)]),
  )
  const claimed = new Set([
    ...settings.filled,
    ...[...parameters, ...credentialParameters(document, operation.security)].map((one) =>
      parameterKey(one.in, one.name),
    ),
  ])
  const takesHeader = (name: string) =>
    parameters.some((one) => parameterKey(one.in, one.name) === `header ${name}`)
  const [takesIfMatch, takesIdempotencyKey] = [takesHeader("if-match"), takesHeader("idempotency-key")]
  const kind = effect === "read" ? "read" : isDestructive(effect) ? "destructive" : "create"
  const credential = destination.foreign ? undefined : settings.credential
  const fieldOf = (parameter: Parameter) => locations.get(parameter)?.join(".") ?? parameter.name

  function checkedPairs(parameter: Parameter, value: Json): Array<Pair> {
    const { name, in: place, style, mediaType = "" } = parameter
    const spreads = place === "querystring" && isObject(value) && essenceOf(mediaType).endsWith("urlencoded")
    const pairs = spreads
      ? entriesOf(value).flatMap(([key, member]) => pairsOf(key, member, FORM))
      : pairsOf(name, value, parameter, style === "cookie" ? asIs : escapeAll)
    // Without its filter, a write would apply to everything.
    if (pairs.length === 0 && kind !== "read")
      throw new Unsendable(
        fieldOf(parameter),
        "is empty, so it would not be sent: give a value, or leave it out",
      )
    const intruder = pairs.find(
      ([key]) => key !== name && claimed.has(parameterKey(place === "cookie" ? place : "query", key)),
    )
    if (intruder) throw new Unsendable(`${fieldOf(parameter)}.${intruder[0]}`, "would set another parameter")
    if (style === "cookie" && pairs.some(([, text]) => /[^!-~]|;/.test(text)))
      throw new Unsendable(fieldOf(parameter), "must hold no space, semicolon or control character")
    return pairs
  }

  const isFixed = ({ field, method: other }: MethodOverride): boolean =>
    operation.path.toUpperCase().includes(`${field.replace("query.", "")}=${other}`.toUpperCase()) ||
    entriesOf(operation.fixed ?? {}).some(([argument]) => argument.toLowerCase() === field.toLowerCase())

  /** Another method is another operation, with rules of its own. A person must see one that the document lacks. */
  function checkOverrides(request: BuiltRequest, path: string): void {
    for (const override of methodOverridesIn(request)) {
      if (isFixed(override)) continue
      if (kind !== "destructive")
        throw new Unsendable(
          override.field,
          "would change the method of a call that is not confirmed: leave it out",
        )
      const reached = settings.routes.find(
        (route) => route.method === override.method && mayServe(route, path),
      )
      if (reached)
        throw new Unsendable(
          override.field,
          `would reach another operation, ${reached.method} ${reached.path}: leave it out, and call that operation's own tool if it has one`,
        )
    }
  }

  function headerValue(parameter: Parameter, value: Json): string {
    const { name, mediaType = "" } = parameter
    const text = expand(name, value, parameter, isJsonType(essenceOf(mediaType)) ? asciiJson : asIs)
    if (/[^\t -~\xa0-\xff]/.test(text))
      throw new Unsendable(
        fieldOf(parameter),
        "must hold no line break, control character or character beyond Latin-1",
      )
    return text
  }

  return (args, body, isUnchecked) => {
    checkStylable(
      "arguments beside the body",
      args.body === undefined ? args : { ...args, body: null },
      weightToEscape,
    )
    function valueOf(parameter: Parameter): Json | undefined {
      const [group = "", name] = locations.get(parameter) ?? []
      return name === undefined ? args[group] : memberOf(args[group], name)
    }
    const filled = fillPath(valueOf, isUnchecked)
    const query = filled.query ? [filled.query] : []
    const cookies: Array<Pair> = []
    const headers: Record<string, string> = { accept }
    for (const parameter of parameters) {
      const value = parameter.in === "path" ? undefined : valueOf(parameter)
      if (value === undefined) continue
      if (parameter.in === "header") {
        if (value !== null) headers[parameter.name.toLowerCase()] = headerValue(parameter, value)
        continue
      }
      const pairs = checkedPairs(parameter, value)
      if (parameter.in === "cookie") cookies.push(...pairs)
      else if (parameter.in === "querystring" && pairs[0]?.[0] === parameter.name) query.push(pairs[0][1])
      else if (pairs.length > 0) query.push(queryOf(pairs))
    }
    if (cookies.length > 0) headers.cookie = cookies.map((pair) => queryOf([pair])).join("; ")
    if (body) headers["content-type"] = body.contentType
    const path = (destination.prefix + filled.path || "/") + (query.length > 0 ? `?${query.join("&")}` : "")
    const request: BuiltRequest = {
      method,
      origin: destination.origin,
      path,
      headers,
      body,
      kind,
      credential,
      foreign: destination.foreign,
      takesIfMatch,
      takesIdempotencyKey,
    }
    checkOverrides(request, filled.path)
    return request
  }
}
