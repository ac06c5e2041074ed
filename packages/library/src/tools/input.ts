import {
  fieldName,
  invalidArguments,
  InvalidSettings,
  isObject,
  type JsonObject,
  memberOf,
  messageOf,
  type Problem,
  type ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "effect/StandardSchema"
import { closed, unknownKeys } from "./unknownKeys.ts"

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
  const invalid = (problem: string) => new InvalidSettings({ message: `The input of ${name} ${problem}` })
  if (schema !== undefined && !Schema.isSchema(schema) && !("~standard" in Object(schema)))
    throw invalid("is not a schema. Put its fields in z.object({ … }) or Schema.Struct({ … }).")
  const { validate, jsonSchema: converter } = standardOf(schema)
  if (schema && !converter && !published)
    throw invalid("cannot write its own JSON Schema. Give that as jsonSchema.")
  function written() {
    try {
      return converter?.input({ target: "draft-2020-12" }) as JsonObject | undefined
    } catch (error) {
      throw invalid(
        `cannot be written as JSON Schema: ${messageOf(error)}. Take a JSON value and transform it, or give jsonSchema.`,
      )
    }
  }
  const jsonSchema = closed(rootObject(name, published ?? written() ?? { type: "object", properties: {} }))

  const decode = Effect.fnUntraced(function* (args: JsonObject) {
    const pending = validate?.(args) ?? { value: args }
    const result = pending instanceof Promise ? yield* Effect.promise(() => pending) : pending
    // Effect has refused every unknown key itself.
    if (!result.issues && Schema.isSchema(schema)) return result.value
    const unknown = unknownKeys(jsonSchema, args, result.issues ? undefined : result.value)
    const named = new Set(unknown.map(({ field }) => field))
    const problems = [
      ...unknown,
      ...(result.issues ?? []).map(problemOf).filter(({ field }) => !named.has(field)),
    ]
    return problems.length > 0 || result.issues ? yield* invalidArguments(problems) : result.value
  })
  return { jsonSchema, decode }
}
