import { isObject, type JsonObject } from "./json.ts"
import { isDestructive, type Listed } from "./Tool.ts"

export const TOKEN_ARGUMENT = "confirmation_token"

/** The budget of one input schema, when the length of the list asks for no less. */
export const SCHEMA_BUDGET = 16_000
const LIST_BUDGET = 8_000_000

const TOKEN_SCHEMA = {
  type: "string",
  description: "Leave out at first. If the answer holds a confirmation_token, repeat the same call with it.",
}

export const SELECT_SCHEMA = {
  type: "string",
  description: "JMESPath over the answer, such as items[].{id: id, name: name}",
}

export const REVEAL_SCHEMA = { type: "boolean", description: "Ask the user to show masked secrets" }

export const UNCHECKED_SCHEMA = { type: "boolean" }

export const PAGES_SCHEMA = {
  type: "integer",
  minimum: 1,
  maximum: 50,
  description: "Read up to this many pages as one answer",
}

export const schemaBudgetFor = (toolCount: number): number =>
  Math.max(500, Math.min(SCHEMA_BUDGET, Math.floor(LIST_BUDGET / toolCount)))

export function publishedDescription({ effect, description }: Listed): string {
  if (effect === "read") return description
  const warning = isDestructive(effect) ? "Writes data, and may not be reversible." : "Writes data."
  return `${warning}\n\n${description}`
}

/** The tool's own arguments, and the gate's. */
export function publishedSchema(tool: Listed, budget: number): JsonObject {
  const schema = tool.inputSchema(budget)
  const properties = isObject(schema.properties) ? schema.properties : {}
  const withToken = (token: JsonObject) => ({
    ...schema,
    properties: { ...properties, [TOKEN_ARGUMENT]: token },
  })
  // Any write may come to need a person, as a create does after an unknown outcome.
  if (tool.effect !== "read" || (tool.confirmed ?? "never") !== "never") return withToken(TOKEN_SCHEMA)
  return properties.reveal === REVEAL_SCHEMA ? withToken({ type: "string" }) : schema
}
