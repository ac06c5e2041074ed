import { didYouMean, type Findings, InvalidSettings, setting } from "@countersign/core"
import { type Authenticator, named, type NamedOptions, type PrincipalOf } from "@countersign/http"
import type * as Layer from "effect/Layer"
import { decodeOptions, type FieldsFor } from "../decodeOptions.ts"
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

/** What `defineAuth` gives. Pass it as the `auth` option. */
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
  readonly [Name in keyof All]:
    | Layer.Layer<never, unknown>
    | ((principal: PrincipalOf<All[Name]>) => Layer.Layer<never, unknown>)
}

type LayerOf<Unit> = Unit extends (principal: never) => infer Made ? Made : Unit

/** What every unit provides, so that a tool works whichever authenticator matched. */
type Common<Chosen> = [LayerOf<Chosen[keyof Chosen]>] extends [Layer.Layer<infer Services, unknown>]
  ? Services
  : never

type AnyOptions = NamedOptions<Authenticators> & { readonly units?: UnitsFor<Authenticators> | undefined }

const OPTIONS: FieldsFor<AnyOptions> = {
  authenticators: setting.required(setting.object()),
  requires: setting.list(setting.opaque()),
  units: setting.object(),
}

/** Declares the ways in which callers authenticate, and gives a `defineTool` that knows their types. */
export function defineAuth<All extends Authenticators>(
  options: NamedOptions<All> & { readonly units?: undefined },
): DefinedAuth<PrincipalOf<All[keyof All]>, never>
export function defineAuth<All extends Authenticators, Chosen extends Record<keyof All, unknown>>(
  options: NamedOptions<All> & {
    /** For each authenticator, the Layer of a request's own services, or a function from the principal to it. */
    readonly units: Chosen & UnitsFor<All>
  },
): DefinedAuth<PrincipalOf<All[keyof All]>, Common<Chosen>>
export function defineAuth(given: AnyOptions): Auth & { readonly defineTool: unknown } {
  const { units = {}, ...options } = decodeOptions(given, OPTIONS, "defineAuth")
  const names = Object.keys(options.authenticators)
  const stray = Object.keys(units).find((name) => !names.includes(name))
  if (stray !== undefined) {
    throw new InvalidSettings({
      message: `Each key of units must name an authenticator: ${names.join(", ")}.${didYouMean(stray, names)}`,
    })
  }
  return {
    ...named(options),
    defineTool,
    units({ authenticator = "", principal }) {
      const unit = units[authenticator]
      return typeof unit === "function" ? unit(principal) : unit
    },
  }
}
