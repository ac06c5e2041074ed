// A merge patch has the form of the thing that it patches, also where the document only calls it an object.
import { exactNumber, isObject, type JsonObject, type Steps } from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import type { Media, Operation } from "../Operation.ts"
import { answerOf } from "../responses.ts"
import { respelled } from "./coerce.ts"
import { mapScalars, partsOf } from "./inPlace.ts"

/** Text becomes a number or a flag where the answer's schema allows that one type alone. */
export function* withPatchTypes(
  document: OpenApiDocument,
  operation: Operation,
  media: Media,
  args: JsonObject,
): Steps<JsonObject> {
  if (!isObject(args.body)) return args
  if (partsOf(document, media.schema).some((part) => part.properties ?? part.additionalProperties))
    return args

  const body = yield* mapScalars(
    document,
    args.body,
    answerOf(document, operation).schema,
    (value, declared) => {
      const types = new Set([...declared].filter((type) => type !== "null"))
      return typeof value === "string" && types.size === 1 ? respelled(value, types, exactNumber) : value
    },
  )
  return { ...args, body }
}
