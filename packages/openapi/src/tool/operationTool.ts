import {
  entriesOf,
  type JsonObject,
  messageOf,
  REVEAL_SCHEMA,
  type Tool,
  ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf } from "../model/loose.ts"
import { aliasesOf } from "../model/names.ts"
import type { Operation } from "../model/Operation.ts"
import { convertersOf } from "../model/schema/Converter.ts"
import { boundedSchema } from "../model/schema/standalone.ts"
import type { Api } from "./Api.ts"
import { endpointOf, shownInput } from "./endpoint.ts"
import { optionSchemas } from "./options.ts"

/** Every parameter by name and type, and a body of any shape. */
function barest(root: JsonObject): JsonObject {
  const only = (schema: JsonObject, depth: number): JsonObject => {
    if (depth === 0 || !schema.properties)
      return schema.type === "array" ? { type: "array", items: {} } : { type: schema.type }
    const members = entriesOf(objectOf(schema.properties)).map(([name, member]) => [
      name,
      only(objectOf(member), name === "body" ? 0 : depth - 1),
    ])
    return {
      type: "object",
      properties: Object.fromEntries(members),
      required: schema.required,
      additionalProperties: false,
    }
  }
  return only(root, 2)
}

function inputSchemaOf(api: Api, operation: Operation, budget: number): JsonObject {
  const { input } = convertersOf(api.document)
  const root = input.convert(shownInput(api, operation))
  const schema = boundedSchema(input, root, budget, () => barest(root.schema))
  return {
    ...schema,
    properties: {
      ...objectOf(schema.properties),
      ...optionSchemas(api.document, operation),
      ...(operation.effect === "read" && { reveal: REVEAL_SCHEMA }),
    },
  }
}

export function operationTool(api: Api, operation: Operation): Tool {
  const { name, method, path, summary, description, effect, deprecated } = operation
  let prepare: Tool["prepare"] | undefined
  // The validator and the encoders are loaded for the first call, which start-up does not wait for.
  const load = () =>
    Effect.tryPromise({
      try: async () => (prepare ??= (await import("./prepare.ts")).preparerFor(api, operation)),
      catch: (error) =>
        new ToolRefused({
          code: "unusable_operation",
          message: `${name} cannot be called. ${messageOf(error)}`,
        }),
    })
  return {
    name,
    aliases: aliasesOf(operation),
    title: summary.split("\n", 1).join().slice(0, 200).toWellFormed() || undefined,
    description: [
      deprecated && "Deprecated.",
      summary,
      description !== summary && description,
      `${method} ${path}`,
    ]
      .filter(Boolean)
      .join("\n\n"),
    effect,
    idempotent: effect === "read" || method === "PUT" || method === "DELETE",
    permissions: operation.permissions,
    endpoint: endpointOf(api, operation),
    inputSchema: (budget) => inputSchemaOf(api, operation, budget),
    prepare: (args, context) =>
      prepare?.(args, context) ?? Effect.flatMap(load(), (loaded) => loaded(args, context)),
    undo: (record, context) =>
      Effect.flatMap(
        Effect.promise(() => import("../undo/undo.ts")),
        ({ undo }) => undo(context, api, record),
      ),
  }
}
