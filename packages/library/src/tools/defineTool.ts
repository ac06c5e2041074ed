import {
  type CallContext,
  CONFIRM_SETTINGS,
  type Findings,
  InvalidSettings,
  isDestructive,
  type JsonObject,
  type PrepareContext,
  type PreparedCall,
  type Reply,
  setting,
  type Tool,
  TOKEN_ARGUMENT,
  TOOL_EFFECTS,
  type ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { decodeOptions, type FieldsFor } from "../decodeOptions.ts"
import { type Input, inputOf, type InputSchema } from "./input.ts"
import { attempt, bodyOf, jsonOf } from "./outcome.ts"
import type { OwnTool, Surroundings } from "./OwnTool.ts"
import { runOwn } from "./run.ts"
import { sealedInput } from "./sealedInput.ts"
import type { PlannedWrite, ToolDefinition } from "./ToolDefinition.ts"

type Definition = Omit<ToolDefinition<InputSchema, never, unknown>, "input">

const FIELDS: FieldsFor<ToolDefinition<InputSchema>> = {
  name: setting.text(),
  title: setting.text(),
  description: setting.text(),
  input: setting.opaque(),
  jsonSchema: setting.object(),
  effect: setting.text(),
  idempotent: setting.boolean(),
  permissions: setting.list(setting.text()),
  confirm: setting.opaque(),
  calls: setting.list(setting.text()),
  parts: setting.list(setting.text()),
  dryRuns: setting.list(setting.text()),
  writes: setting.callback(),
  preview: setting.callback(),
  handler: setting.callback(),
}

const replyOf = (value: unknown, refusedParts: ReadonlyArray<JsonObject>): Reply => ({
  body: bodyOf(value),
  facts: refusedParts.length > 0 ? { refused_parts: refusedParts } : undefined,
})

const findingsOf = (value: unknown): Findings =>
  typeof value === "string" ? { details: value } : (jsonOf(value ?? {}) as Findings)

function bind(definition: Definition, input: Input, { operations, units }: Surroundings): Tool | undefined {
  const {
    name,
    title,
    description,
    effect = "undeclared",
    permissions,
    confirm,
    calls = [],
    parts = [],
    dryRuns = [],
    writes,
    preview,
    handler,
  } = definition
  const operationNamed = (operation: string) => {
    const found = operations.find(operation)
    return found && "prepare" in found ? found : undefined
  }
  const declared = [...calls, ...parts]
  if (
    !declared.every(operationNamed) ||
    !dryRuns.every((operation) => operationNamed(operation)?.endpoint?.hasDryRun)
  )
    return undefined

  const prepare = Effect.fnUntraced(function* (
    args: JsonObject,
    preparing: PrepareContext,
  ): Effect.fn.Return<PreparedCall, ToolRefused> {
    const decoded = (yield* input.decode(args)) as never
    const planned = writes ? yield* attempt<ReadonlyArray<PlannedWrite>, never>(() => writes(decoded)) : []
    const sealed = yield* Effect.forEach(planned, (write) =>
      preparing.prepare(write.operation, JSON.parse(JSON.stringify(write.args))),
    )
    const shared = (context: CallContext) => ({ context, units, operations: declared })
    return {
      input: isDestructive(effect) ? yield* sealedInput(args, decoded, input.decode(args)) : args,
      requests: sealed.flatMap(({ requests }) => requests),
      preview:
        preview &&
        ((context) =>
          runOwn({
            ...shared(context),
            discards: true,
            body: (given) => preview(decoded, given),
            finish: findingsOf,
          })),
      run: (context) =>
        runOwn({
          ...shared(context),
          discards: false,
          body: (given) => handler(decoded, given),
          finish: replyOf,
        }),
    }
  })

  const own = permissions ? [permissions.length > 0 ? permissions.map((one) => [one]) : [[]]] : []
  return {
    name,
    title,
    description,
    effect,
    confirm,
    idempotent: definition.idempotent ?? effect === "read",
    permissions: [...own, ...calls.flatMap((operation) => operationNamed(operation)?.permissions ?? [])],
    inputSchema: () => input.jsonSchema,
    prepare,
  }
}

function problemWith({ name, effect, confirm }: Definition, { jsonSchema }: Input): string | undefined {
  if (!/^[\w.-]{1,64}$/.test(name))
    return "its name must be 1 to 64 letters, digits, underscores, hyphens or dots"
  if (effect !== undefined && !TOOL_EFFECTS.includes(effect))
    return `its effect must be one of: ${TOOL_EFFECTS.join(", ")}`
  if (confirm !== undefined && !CONFIRM_SETTINGS.includes(confirm))
    return `its confirm must be one of: ${CONFIRM_SETTINGS.join(", ")}`
  return Object.hasOwn(Object(jsonSchema.properties), TOKEN_ARGUMENT)
    ? `${TOKEN_ARGUMENT} is the gate's argument, so its input cannot have it`
    : undefined
}

/** A use case as a tool. A destructive one goes through the same gate and ledger as an API's. */
export function defineTool<
  S extends InputSchema | undefined = undefined,
  Principal = unknown,
  Services = never,
  Value = unknown,
  Found extends string | Findings = string | Findings,
>(given: ToolDefinition<S, Principal, Services, Value, Found>): OwnTool<Principal, Services> {
  const definition = decodeOptions(given, FIELDS, "defineTool")
  const erased = definition as unknown as Definition
  const { name, effect = "undeclared", confirm, calls = [] } = definition
  const input = inputOf(name, definition.input, definition.jsonSchema)
  const problem = problemWith(erased, input)
  if (problem)
    throw new InvalidSettings({ message: `The tool ${JSON.stringify(name)} cannot be defined: ${problem}.` })
  return {
    name,
    effect,
    confirm,
    composed: calls.length > 0,
    bind: (surroundings) => bind(erased, input, surroundings),
  }
}
