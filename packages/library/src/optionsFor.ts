import { sourceOf } from "./source.ts"
import { type ApiOptions, CONFIRMATION_OPTIONS, type CountersignOptions } from "./options.ts"
import { decodeOptions } from "./decodeOptions.ts"
import { DEPLOYMENT_OPTIONS, HANDLER_OPTIONS } from "./http/options.ts"
import { apisOf, checkApis } from "./apis.ts"
import { ONE_CALLER_OPTIONS } from "./callerOptions.ts"

const ENTRY_POINTS = {
  "one caller's servers": ONE_CALLER_OPTIONS,
  "a handler": HANDLER_OPTIONS,
  "a deployment": DEPLOYMENT_OPTIONS,
}

/** Where an option that was given at the top level belongs. */
function homeOf(key: string): string | undefined {
  if (key === "confirm") return " Did you mean confirmations.level?"
  if (Object.hasOwn(CONFIRMATION_OPTIONS, key)) return ` Did you mean confirmations.${key}?`
  const [other] = Object.entries(ENTRY_POINTS).find(([, fields]) => Object.hasOwn(fields, key)) ?? []
  return other && ` It is an option of ${other}.`
}

/** The options of an entry point, as their types have them. Throws `InvalidSettings`. */
export function optionsFor<Options extends Pick<CountersignOptions, "openapi" | "apis">>(
  entryPoint: keyof typeof ENTRY_POINTS,
  given: Options,
): Options {
  const options = decodeOptions(given, ENTRY_POINTS[entryPoint], entryPoint, (steps) =>
    steps.length === 1 ? homeOf(String(steps[0])) : undefined,
  )
  checkApis(options)
  const sourced = <A extends Pick<ApiOptions, "openapi">>(one: A): A => ({
    ...one,
    openapi: one.openapi && sourceOf(one.openapi),
  })
  const apis = options.apis && Object.fromEntries(apisOf(options).map(([name, api]) => [name, sourced(api)]))
  return { ...sourced(options), apis }
}
