import { type JsonObject, PAGES_SCHEMA, SELECT_SCHEMA } from "@countersign/core"
import type { Operation } from "../model/Operation.ts"

/** The arguments that are ours and never reach the API, where they are worth their room in a list. */
export function optionSchemas({ effect, method, parameters, pagination }: Operation): JsonObject {
  if (effect !== "read") return {}
  const mayPage =
    method === "GET" &&
    (pagination !== undefined || parameters.some(({ name }) => /page|cursor|limit|offset|after/i.test(name)))
  return mayPage ? { select: SELECT_SCHEMA, pages: PAGES_SCHEMA } : { select: SELECT_SCHEMA }
}
