import {
  fieldName,
  invalidArguments,
  InvalidSettings,
  isObject,
  type JsonObject,
  memberOf,
  type Problem,
  type ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "effect/StandardSchema"

/** An Effect Schema, or any Standard Schema such as Zod's. */
export type InputSchema = Schema.ConstraintDecoder<unknown> | StandardSchemaV1

export type InputOf<S> = S extends Schema.Constraint
  ? S["Type"]
  : S extends StandardSchemaV1
    ? StandardSchemaV1.InferOutput<S>
    : Record<string, never>

export interface Input {
  readonly jsonSchema: JsonObject
  readonly decode: (args: JsonObject) => Effect.Effect<unknown, ToolRefused>
}

type Standard = Partial<StandardSchemaV1.Props & StandardJSONSchemaV1.Props>

function standardOf(schema: InputSchema | undefined): Standard {
  if (schema === undefined) return {}
  if (!Schema.isSchema(schema)) return (schema as StandardSchemaV1)["~standard"]
  // In its JSON form, a Date or a bigint is taken as the text that the published schema asks for.
  const json = () => Schema.toCodecJson(schema as Schema.Codec<unknown, unknown>)
  const { validate } = Schema.toStandardSchemaV1(json(), {
    parseOptions: { errors: "all", onExcessProperty: "error" },
  })["~standard"]
  const input = () => {
    const { schema: root, definitions: $defs } = Schema.toJsonSchemaDocument(json(), {
      onExcessProperty: "error",
    })
    return Object.keys($defs).length > 0 ? { ...root, $defs } : root
  }
  return { validate, jsonSchema: { input, output: input } }
}

/** Clients want a plain object at the root, and no `$ref` or union there. */
function rootObject(name: string, { $schema: _dialect, $ref, ...schema }: JsonObject): JsonObject {
  const target = typeof $ref === "string" ? memberOf(schema.$defs, $ref.split("/").at(-1) ?? "") : undefined
  const root = { ...(isObject(target) && target), ...schema }
  if (root.type === "object")
    return root.additionalProperties === undefined ? { ...root, additionalProperties: false } : root
  // Effect's empty struct is "anything but null".
  if (isObject(root.not)) return { type: "object", properties: {}, additionalProperties: false }
  throw new InvalidSettings({
    message: `The input of ${name} must be one object. Put a union or any other value in a field of it.`,
  })
}

const problemOf = ({ path = [], message }: StandardSchemaV1.Issue): Problem => ({
  field: fieldName(path.map((step) => (typeof step === "object" ? step.key : step))),
  problem: `is not valid: ${message}`,
})

/** Throws `InvalidSettings` when the schema cannot be published. */
export function inputOf(
  name: string,
  schema: InputSchema | undefined,
  published: JsonObject | undefined,
): Input {
  const { validate, jsonSchema: converter } = standardOf(schema)
  if (schema && !converter && !published) {
    throw new InvalidSettings({
      message: `The input of ${name} cannot write its own JSON Schema. Give that as jsonSchema.`,
    })
  }
  const given = published ?? (converter?.input({ target: "draft-2020-12" }) as JsonObject | undefined)
  const jsonSchema = rootObject(name, given ?? { type: "object", properties: {} })
  const known = Object.keys(isObject(jsonSchema.properties) ? jsonSchema.properties : {})

  const decode = Effect.fnUntraced(function* (args: JsonObject) {
    // Zod drops a key that it does not know, and a misspelt filter must not go unnoticed.
    const unknown =
      jsonSchema.additionalProperties === false ? Object.keys(args).filter((key) => !known.includes(key)) : []
    const pending = validate?.(args) ?? { value: args }
    const result = pending instanceof Promise ? yield* Effect.promise(() => pending) : pending
    const problems = [
      ...unknown.map((key) => ({
        field: fieldName([key]),
        problem: `is not known. Known here: ${known.join(", ") || "none"}.`,
      })),
      ...(result.issues ?? []).map(problemOf).filter(({ field }) => !unknown.includes(field)),
    ]
    return problems.length > 0 || result.issues ? yield* invalidArguments(problems) : result.value
  })
  return { jsonSchema, decode }
}
