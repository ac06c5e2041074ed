import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import { accountAt, type Caller } from "./Caller.ts"
import { InsufficientScope, ToolRefused } from "./errors.ts"
import type { Requirement, Tool } from "./Tool.ts"

export interface ScopePolicy {
  /** Whether a challenge names one sufficient alternative, or every permission. */
  readonly naming?: "sufficient" | "every" | undefined
}

const lacking = (scopes: ReadonlyArray<string>, granted: ReadonlySet<string>): number =>
  scopes.filter((scope) => !granted.has(scope)).length

/** The alternative that asks the least of the caller. */
const nearest = (requirement: Requirement, granted: ReadonlySet<string>): ReadonlyArray<string> =>
  requirement.toSorted((a, b) => lacking(a, granted) - lacking(b, granted))[0] ?? []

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
        const sufficient = permissions.flatMap((requirement) => nearest(requirement, granted))
        if (lacking(sufficient, granted) === 0) return undefined
        const named = policy.naming === "every" ? permissions.flat(2) : sufficient
        return new InsufficientScope({ scopes: [...new Set(named)] })
      },
    })
}
