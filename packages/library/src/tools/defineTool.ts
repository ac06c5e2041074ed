import {
  CONFIRM_SETTINGS,
  type Findings,
  InvalidSettings,
  setting,
  TOKEN_ARGUMENT,
  TOOL_EFFECTS,
} from "@countersign/core"
import { decodeOptions, type FieldsFor } from "../decodeOptions.ts"
import { bindTool, type Definition } from "./bindTool.ts"
import { type Input, inputOf, type InputSchema } from "./input.ts"
import type { OwnTool } from "./OwnTool.ts"
import type { ToolDefinition } from "./ToolDefinition.ts"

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
    bind: (hosting) => bindTool(erased, input, hosting),
  }
}
