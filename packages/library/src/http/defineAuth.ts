import type { Findings } from "@countersign/core"
import { type Authenticator, named, type NamedOptions, type PrincipalOf } from "@countersign/http"
import type * as Layer from "effect/Layer"
import { defineTool } from "../tools/defineTool.ts"
import type { InputSchema } from "../tools/input.ts"
import type { OwnTool, Units } from "../tools/OwnTool.ts"
import type { ToolDefinition } from "../tools/ToolDefinition.ts"

/** Decides who a request is from, and which services it gets. */
export interface Auth<Principal = unknown, Services = never> extends Authenticator<Principal> {
  readonly units?: Units | undefined
  /** For the compiler only. */
  readonly provides?: (services: Services) => void
}

export interface DefinedAuth<Principal, Services> extends Auth<Principal, Services> {
  /** `defineTool`, with this principal and these services. */
  readonly defineTool: <
    S extends InputSchema | undefined = undefined,
    Value = unknown,
    Found extends string | Findings = string | Findings,
  >(
    definition: ToolDefinition<S, Principal, Services, Value, Found>,
  ) => OwnTool<Principal, Services>
}

type Authenticators = Readonly<Record<string, Authenticator>>

type UnitsFor<All extends Authenticators> = {
  readonly [Name in keyof All]: (principal: PrincipalOf<All[Name]>) => Layer.Layer<never, unknown>
}

/** What every unit provides, so that a tool works whichever authenticator matched. */
type Common<Chosen> = Chosen[keyof Chosen] extends (principal: never) => Layer.Layer<infer Services, unknown>
  ? Services
  : never

export function defineAuth<All extends Authenticators>(
  options: NamedOptions<All> & { readonly units?: undefined },
): DefinedAuth<PrincipalOf<All[keyof All]>, never>
export function defineAuth<All extends Authenticators, Chosen extends UnitsFor<All>>(
  options: NamedOptions<All> & {
    /** For each authenticator, the Layer of a request's own services. It is released when the call ends. */
    readonly units: Chosen & UnitsFor<All>
  },
): DefinedAuth<PrincipalOf<All[keyof All]>, Common<Chosen>>
export function defineAuth(
  options: NamedOptions<Authenticators> & { readonly units?: UnitsFor<Authenticators> | undefined },
): Auth & { readonly defineTool: unknown } {
  return {
    ...named(options),
    defineTool,
    units: ({ authenticator = "", principal }) => options.units?.[authenticator]?.(principal),
  }
}
