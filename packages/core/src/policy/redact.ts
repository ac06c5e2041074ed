import { JSONPathEnvironment, type JSONValue } from "json-p3"
import { InvalidSettings, messageOf } from "../errors.ts"
import type { Json } from "../json.ts"
import type { Locator } from "../masking/secrets.ts"
import { type Mask, REDACTED } from "../result/Reply.ts"

const environment = new JSONPathEnvironment({ maxRecursionDepth: 500 })

function compile(expression: string, key: "redact" | "reveal", at: string | undefined) {
  try {
    return environment.compile(expression)
  } catch (error) {
    throw new InvalidSettings({
      message: `${at ? `${at}: ` : ""}${key}: "${expression}" is not JSONPath, such as $.data.* or $..password: ${messageOf(error)}`,
    })
  }
}

export const compileReveal = (expressions: ReadonlyArray<string>, at?: string): Array<Locator> =>
  expressions.map((expression) => {
    const query = compile(expression, "reveal", at)
    return (value) => query.query(value as JSONValue).locations()
  })

/** Replaces what the expressions match. An answer in which they cannot be looked for is withheld. */
export function compileRedaction(expressions: ReadonlyArray<string>, at?: string): Mask {
  const queries = expressions.map((expression) => compile(expression, "redact", at))
  return (body) => {
    if (body.kind === "empty") return body
    if (body.kind !== "json")
      return { kind: "text", text: "[withheld: the answer is not JSON, so it cannot be redacted]" }
    const holder: Record<string | number, unknown> = { root: body.value }
    const locations = queries.flatMap((query) => query.query(body.value as JSONValue).locations())
    // The innermost first, so that no path leads through what is already replaced.
    for (const location of locations.sort((a, b) => b.length - a.length)) {
      const steps = ["root", ...location]
      const key = steps.pop() ?? ""
      Object.defineProperty(
        steps.reduce((node, step) => node[step] as typeof holder, holder),
        key,
        { value: REDACTED },
      )
    }
    return { kind: "json", value: holder.root as Json }
  }
}
