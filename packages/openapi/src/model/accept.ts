import type { JsonObject } from "@countersign/core"
import type { OpenApiDocument } from "./Document.ts"
import { objectOf, textOf, textsOf } from "./loose.ts"
import { essenceOf, isJsonType } from "./mediaTypes.ts"
import type { Parameter } from "./Operation.ts"
import { offeredTypes } from "./responses.ts"

/** These only spell the same data as JSON in another way, so they are not worth an argument. */
const SAME_DATA =
  /\*|^(application|text)\/(x-)?(xml|ya?ml|plain|json|cbor|cbor-seq)$|protobuf|^application\/json/

/** `Accept` as a parameter, where the operation answers in forms that differ, such as JSON and PDF. */
export function acceptParameterOf(
  document: OpenApiDocument,
  source: JsonObject,
  declared: ReadonlyArray<JsonObject>,
): Array<Parameter> {
  const own = declared.find((one) => one.in === "header" && textOf(one.name).toLowerCase() === "accept")
  const offered = offeredTypes(document, { source })
  if (!own && offered.length < 2) return []
  const types = [...new Set([...textsOf(own?.enum ?? objectOf(own?.schema).enum), ...offered])].filter(
    (type) => !type.includes("*"),
  )
  const differ =
    own !== undefined ||
    !offered.some((type) => isJsonType(essenceOf(type))) ||
    types.some((type) => !SAME_DATA.test(type))
  // OpenAPI 3 has a declared `Accept` ignored. Swagger 2 does not.
  const isFree = own !== undefined && document.version === "2.0" && own.enum === undefined
  if (!isFree && !(types.length > 1 && differ)) return []
  return [
    {
      name: textOf(own?.name) || "Accept",
      in: "header",
      required: false,
      schema: { type: "string", enum: isFree ? undefined : types, description: "The form of the answer." },
      style: "simple",
      explode: false,
      allowReserved: false,
    },
  ]
}
