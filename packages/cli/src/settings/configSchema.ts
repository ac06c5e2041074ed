import { CONFIRM_SETTINGS, type JsonObject, TOOL_EFFECTS } from "@countersign/core"
import type { Flag } from "./Flag.ts"
import { SERVE_FLAGS } from "./Settings.ts"

const text = (description: string) => ({ type: "string", minLength: 1, description })
const texts = (description: string) => ({ type: ["string", "array"], items: { type: "string" }, description })
const closed = (properties: JsonObject, required: Array<string>) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
})

const RULE = closed(
  {
    match: texts("A name, a tag, /a/path or METHOD /a/path, with * for anything"),
    effect: { enum: TOOL_EFFECTS },
    description: text("In place of the operation's own"),
    permissions: texts("Any one is enough. An empty list admits every caller"),
    confirm: { enum: CONFIRM_SETTINGS },
    fixed: { type: "object", description: "Arguments that the operator sets, such as path.owner: acme" },
    hidden: texts("Arguments that the model may not set, such as query.sudo"),
    redact: texts("JSONPath of what the model may not see of an answer, such as $..password"),
    "dry-run": closed(
      {
        parameter: text("The query or header parameter that makes a write a dry run"),
        value: { description: "true by default" },
      },
      ["parameter"],
    ),
    pagination: closed(
      {
        cursor: text("Where the answer keeps its cursor, such as metadata.continue"),
        parameter: text("The query parameter that takes it"),
        items: text("Where it keeps its items. By default, in its longest list"),
      },
      ["cursor", "parameter"],
    ),
  },
  ["match"],
)

function schemaOf({ kind, many, help }: Flag): JsonObject {
  if (many) return texts(help)
  if (typeof kind !== "string") return { enum: kind, description: help }
  if (kind === "switch") return { type: "boolean", description: help }
  return kind === "number" || kind === "integer" ? { type: kind, minimum: 0, description: help } : text(help)
}

/** The JSON Schema of countersign.yaml. The file is checked against it, and docs/ publishes it. */
export const CONFIG_SCHEMA: JsonObject = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  title: "countersign.yaml",
  ...closed(
    {
      $schema: { type: "string" },
      ...Object.fromEntries(Object.entries(SERVE_FLAGS).map(([name, flag]) => [name, schemaOf(flag)])),
      rules: {
        type: "array",
        items: RULE,
        description: "Corrections to the tools that match, applied in order",
      },
    },
    [],
  ),
}
