import { type JsonObject, PAGES_SCHEMA, SELECT_SCHEMA } from "@countersign/core"
import type { OpenApiDocument } from "../model/Document.ts"
import type { Operation } from "../model/Operation.ts"
import { mayPage } from "../model/paging/controls.ts"

/** The arguments that are ours and never reach the API, where they are worth their room in a list. */
export function optionSchemas(document: OpenApiDocument, operation: Operation): JsonObject {
  if (operation.effect !== "read") return {}
  return operation.method === "GET" && mayPage(document, operation)
    ? { select: SELECT_SCHEMA, pages: PAGES_SCHEMA }
    : { select: SELECT_SCHEMA }
}
