// A merge patch has the form of the thing that it patches, also where the document only calls it an object.
import {
  entriesOf,
  exactNumber,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
} from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { textsOf } from "../loose.ts"
import type { Media, Operation } from "../Operation.ts"
import { answerOf } from "../responses.ts"
import { respelled } from "./coerce.ts"
import { partsOf } from "./inPlace.ts"
import { isMergePatch } from "./input.ts"

/** Text becomes a number or a flag where the answer's schema allows that one type alone. */
export function withPatchTypes(
  document: OpenApiDocument,
  operation: Operation,
  media: Media | undefined,
  args: JsonObject,
): JsonObject {
  if (!media || !isMergePatch(media) || !isObject(args.body)) return args
  if (partsOf(document, media.schema).some((part) => part.properties ?? part.additionalProperties))
    return args

  function typed(value: Json, schemas: ReadonlyArray<Json | undefined>): Json {
    const parts = schemas.flatMap((schema) => partsOf(document, schema))
    if (parts.length === 0) return value
    if (isList(value))
      return value.map((item) =>
        typed(
          item,
          parts.map(({ items }) => items),
        ),
      )
    const schemasOf = (name: string) =>
      parts.map((part) => memberOf(part.properties, name) ?? part.additionalProperties)
    if (isObject(value))
      return Object.fromEntries(
        entriesOf(value).map(([name, member]) => [name, typed(member, schemasOf(name))]),
      )
    const types = new Set(parts.flatMap(({ type }) => textsOf(type)).filter((type) => type !== "null"))
    return typeof value === "string" && types.size === 1 ? respelled(value, types, exactNumber) : value
  }

  return { ...args, body: typed(args.body, [answerOf(document, operation).schema]) }
}
