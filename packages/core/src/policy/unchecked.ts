import { ToolRefused } from "../errors.ts"
import type { Step } from "../Tool.ts"

/** A use of `args` that names no field, such as `args["body"]`, may read any. */
const ARGUMENT = /\bargs\b(?:\s*\.\s*(\w+)\b(?!\s*\())?/g

/** A condition counts on the schema: `force == true` is false of the text "true", which an API may take for true. */
export function uncheckedRefusal({ tool, unchecked }: Step, when = ""): ToolRefused | undefined {
  if (!unchecked || ![...when.matchAll(ARGUMENT)].some(([, name]) => !name || unchecked.includes(name)))
    return undefined
  return new ToolRefused({
    code: "denied",
    message: `A rule of the operator looks at these arguments of ${tool.name}, so they cannot be unchecked. Nothing was sent. If the call cannot be made without that, tell the user.`,
  })
}
