import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import { accountAt, type Caller } from "./Caller.ts"
import { InsufficientScope, ToolRefused } from "./errors.ts"
import type { Requirement, Tool } from "./Tool.ts"

export interface ScopePolicy {
  /** Whether a challenge names one sufficient alternative, or every permission. */
  readonly naming?: "sufficient" | "every" | undefined
}

/** The alternative that asks the least of a caller with these scopes, and whether they meet it. */
export function nearestOf(
  requirement: Requirement,
  granted: ReadonlySet<string> | undefined,
): { readonly scopes: ReadonlyArray<string>; readonly isMet: boolean } {
  const lacking = (scopes: ReadonlyArray<string>) => scopes.filter((scope) => !granted?.has(scope)).length
  const [scopes = []] = requirement.toSorted((a, b) => lacking(a) - lacking(b))
  return { scopes, isMet: lacking(scopes) === 0 }
}

/** The service that says whether a caller may try a tool. */
export class Scopes extends Context.Service<
  Scopes,
  {
    /** Why this caller may not try this tool, if they may not. */
    refusal(tool: Tool, caller: Caller): InsufficientScope | ToolRefused | undefined
  }
>()("countersign/Scopes") {
  /** Holds a caller who has scopes to them. For any other caller the API decides. */
  static readonly layerGranted = (policy: ScopePolicy = {}): Layer.Layer<Scopes> =>
    Layer.succeed(Scopes, {
      refusal({ name, permissions, endpoint }, caller) {
        const { scopes: granted } = caller
        if (!granted) return undefined
        if (permissions.length === 0 && accountAt(caller, endpoint?.api).sharesCredential) {
          const message = `${name} declares no permission, so it is closed until the operator gives it a rule.`
          return new ToolRefused({ code: "no_permission_rule", message })
        }
        const nearest = permissions.map((requirement) => nearestOf(requirement, granted))
        if (nearest.every(({ isMet }) => isMet)) return undefined
        const named =
          policy.naming === "every" ? permissions.flat(2) : nearest.flatMap(({ scopes }) => scopes)
        return new InsufficientScope({ scopes: [...new Set(named)] })
      },
    })
}
