// For a document that is wrong: the same operation with schemas that take what the document would not.
import {
  invalidArguments,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  type PrepareContext,
  type ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { bodyOf } from "../model/bodies.ts"
import { objectOf } from "../model/loose.ts"
import { essenceOf, MEDIA_TYPE } from "../model/mediaTypes.ts"
import type { Body, Operation, Parameter } from "../model/Operation.ts"
import { isFile, isLocalFile } from "../model/schema/files.ts"
import { argumentOf, withholdsBody } from "../model/schema/input.ts"
import type { Api } from "./Api.ts"
import { argumentChecker, type Checked } from "./arguments.ts"

const SCALARS = ["string", "number", "boolean"].map((type) => ({ type }))

/** An object stays held to its schema, since its keys may become parameters that the operation does not have. */
const loosened = (parameter: Parameter): Parameter => ({
  ...parameter,
  required: parameter.in === "path",
  schema: { anyOf: [parameter.schema, ...SCALARS, { type: "array", items: { anyOf: SCALARS } }] },
})

/** Enough of a schema to choose how a body is written in a media type that the document does not give. */
function shapeOf(body: Json | undefined): JsonObject {
  if (isFile(body) || isLocalFile(body)) return { type: "string", format: "binary" }
  return { type: isObject(body) || isList(body) ? "object" : "string" }
}

function anyBody(
  { document }: Api,
  { body: declared, method }: Operation,
  args: JsonObject,
): Body | undefined {
  if (!declared && (method === "GET" || method === "HEAD")) return undefined
  const { content_type: named, body } = args
  const type = typeof named === "string" ? named : declared ? undefined : "application/json"
  const known = declared?.media.filter((media) => type === undefined || media.type === type) ?? []
  const content = type === undefined ? {} : { [type]: { schema: shapeOf(body) } }
  const media = known.length > 0 ? known : (bodyOf(document, { content }, method)?.media ?? [])
  return { required: false, description: "", media: media.map((one) => ({ ...one, schema: {} })) }
}

function problemWith(operation: Operation, { content_type: type }: JsonObject) {
  if (withholdsBody(operation))
    return {
      field: "unchecked",
      problem: "cannot be used here, since the operator sets or hides part of the body",
    }
  if (typeof type === "string" && !MEDIA_TYPE.test(type))
    return { field: "content_type", problem: "must be a media type, such as application/merge-patch+json" }
  return undefined
}

function cautionFor({ body }: Operation, { args, media }: Checked): string {
  const isOtherType =
    media &&
    args.body !== undefined &&
    !body?.media.some(({ type }) => essenceOf(type) === essenceOf(media.type))
  return `Unchecked: not held to the API's document${isOtherType ? `, and sent as ${essenceOf(media.type)}` : ""}`
}

/** Takes any body. The parameters are loosened only if they do not fit as they are. */
export const checkLoosely = Effect.fnUntraced(function* (
  api: Api,
  operation: Operation,
  given: JsonObject,
  context: PrepareContext,
): Effect.fn.Return<Checked & { readonly unchecked: Array<string>; readonly caution: string }, ToolRefused> {
  const problem = problemWith(operation, given)
  if (problem) return yield* invalidArguments([problem])
  const body = anyBody(api, operation, given)
  // A type that was named is the only one by now.
  const args = body && typeof given.content_type === "string" ? { ...given, content_type: null } : given
  const check = (parameters: ReadonlyArray<Parameter>) =>
    argumentChecker(api, { ...operation, body, parameters }, "")(args, context)

  const fitting = yield* Effect.orElseSucceed(check(operation.parameters), () => undefined)
  const checked = fitting ?? (yield* check(operation.parameters.map(loosened)))
  const groups = operation.parameters.map((parameter) => argumentOf(parameter, api.headerArguments)[0])
  const hasEmptyPath = Object.values(objectOf(memberOf(checked.args, "path"))).includes("")
  return {
    ...checked,
    unchecked: ["body", "content_type", ...(fitting && !hasEmptyPath ? [] : groups)],
    caution: cautionFor(operation, checked),
  }
})
