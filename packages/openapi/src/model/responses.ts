import { type Json, type JsonObject, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "./Document.ts"
import { objectOf, textOf, textsOf } from "./loose.ts"
import { essenceOf, isJsonType } from "./mediaTypes.ts"
import type { Operation } from "./Operation.ts"

/** An answer gets through whatever the document says of it, so here a broken reference costs nothing. */
export function followOrNothing(document: OpenApiDocument, node: Json | undefined): JsonObject {
  try {
    return document.follow(node)
  } catch {
    return {}
  }
}

export function successesOf(
  document: OpenApiDocument,
  { source }: Pick<Operation, "source">,
): Array<JsonObject> {
  const responses = objectOf(source.responses)
  return Object.keys(responses)
    .filter((status, _, all) => status.startsWith("2") || (status === "default" && all.length === 1))
    .map((status) => followOrNothing(document, responses[status]))
}

/** The names of the headers, in lower case, of each response that is declared, by its status or its range. */
export const declaredResponses = (
  document: OpenApiDocument,
  { source }: Operation,
): ReadonlyMap<string, ReadonlyArray<string>> =>
  new Map(
    Object.entries(objectOf(source.responses)).map(([status, response]) => [
      status.toLowerCase(),
      Object.keys(objectOf(followOrNothing(document, response).headers)).map((name) => name.toLowerCase()),
    ]),
  )

/** The media types in which the operation answers. */
export function offeredTypes(document: OpenApiDocument, operation: Pick<Operation, "source">): Array<string> {
  const declared =
    document.version === "2.0"
      ? textsOf(operation.source.produces ?? document.root.produces)
      : successesOf(document, operation).flatMap(({ content }) => Object.keys(objectOf(content)))
  return [...new Set(declared)].filter((type) => /^[\w.+*-]+\/[ -~]+$/.test(type))
}

/** JSON if the operation offers it, and otherwise whatever it offers. */
export function acceptOf(document: OpenApiDocument, operation: Operation): string {
  const types = offeredTypes(document, operation)
  return (
    types.find((type) => type === "application/json") ??
    types.find((type) => isJsonType(essenceOf(type))) ??
    (types.join(", ") || "*/*")
  )
}

export function answerOf(
  document: OpenApiDocument,
  operation: Operation,
): { readonly description: string; readonly schema: Json | undefined } {
  const [response] = successesOf(document, operation)
  const content = Object.entries(objectOf(response?.content))
  const [, media] = content.find(([type]) => isJsonType(essenceOf(type))) ?? content[0] ?? []
  return { description: textOf(response?.description), schema: memberOf(media, "schema") ?? response?.schema }
}
