import {
  type Declaration,
  type JsonObject,
  setting,
  writtenBounds,
  writtenFields,
  writtenForm,
} from "@countersign/core"
import { descriptionOf } from "./Flag.ts"
import { CONFIG_KEYS } from "./serveFlags.ts"

function keywordsOf(declared: Declaration): JsonObject {
  switch (declared.kind) {
    case "text":
      return { type: "string", minLength: 1 }
    case "boolean":
      return { type: "boolean" }
    case "number": {
      const { min = 0, above, max } = writtenBounds(declared)
      const least = above === undefined ? { minimum: min } : { exclusiveMinimum: above }
      return { type: declared.whole ? "integer" : "number", ...least, maximum: max }
    }
    case "choice":
      return { enum: declared.choices }
    case "list": {
      const items = schemaOf(declared.of)
      return items.type === "string" ? { type: ["string", "array"], items } : { type: "array", items }
    }
    case "map":
      return { type: "object", additionalProperties: schemaOf(declared.of) }
    case "record": {
      const fields = writtenFields(declared.fields)
      return {
        type: "object",
        properties: Object.fromEntries(fields.map(({ key, declared: field }) => [key, schemaOf(field)])),
        required: fields.filter((field) => field.declared.required).map(({ key }) => key),
        additionalProperties: false,
      }
    }
    default:
      return {}
  }
}

function schemaOf(given: Declaration): JsonObject {
  const declared = writtenForm(given) ?? given
  return { ...keywordsOf(declared), description: descriptionOf(declared) || undefined }
}

/** The JSON Schema of countersign.yaml, which docs/ publishes for editors. */
export const CONFIG_SCHEMA: JsonObject = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  title: "countersign.yaml",
  ...schemaOf(setting.record(CONFIG_KEYS)),
}
