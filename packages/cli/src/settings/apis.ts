// Each entry of `apis` is read as the settings of a server with that one API would be.
import { type ApiOptions, type CountersignOptions, optionTables } from "@countersign/library"
import { UsageError } from "../UsageError.ts"
import { networkOptions, toolOptions } from "./apiOptions.ts"
import type { Environment } from "./Flag.ts"
import { KEYS_OF_ONE_API, nameOf, type ServeSettings, SIGN_IN_FLAGS } from "./serveFlags.ts"

/** Each API has its own of these, with its name at the end. */
const OWN_VARIABLES = [
  "COUNTERSIGN_TOKEN",
  "COUNTERSIGN_DOCUMENT_TOKEN",
  "COUNTERSIGN_CLIENT_SECRET",
  "COUNTERSIGN_SIGN_IN_CLIENT_ID",
  "COUNTERSIGN_SIGN_IN_CLIENT_SECRET",
]

export interface OneApi {
  readonly settings: ServeSettings
  /** With this API's own variables under their usual names, and no other API's. */
  readonly env: Environment
}

/** The variable that holds this for the API, such as `COUNTERSIGN_TOKEN_GITEA`. */
export const variableFor = ({ apiName }: ServeSettings, variable: string): string =>
  apiName && OWN_VARIABLES.includes(variable)
    ? `${variable}_${apiName.toUpperCase().replaceAll("-", "_")}`
    : variable

/** A message with the names of the API and of its variables. */
export const aboutApi = (settings: ServeSettings, message: string): string =>
  settings.apiName
    ? message.replace(/\bCOUNTERSIGN_\w+/g, (variable) => variableFor(settings, variable))
    : message

/** The server's only API, or each of `apis`. */
export function eachApi(server: ServeSettings, env: Environment): Array<OneApi> {
  const { apis, rules: _rules, effect: _effect, permission: _permission, ...shared } = server
  if (!apis) return [{ settings: server, env }]
  const stray = Object.keys(KEYS_OF_ONE_API).find((key) => key in server)
  if (stray)
    throw new UsageError(
      `${nameOf(server, stray)} cannot go beside apis. Put it under the API that it is for.`,
    )
  const inherited = Object.fromEntries(Object.entries(shared).filter(([key]) => !(key in SIGN_IN_FLAGS)))
  const common = Object.entries(env).filter(([name]) => !OWN_VARIABLES.some((own) => name.startsWith(own)))
  return Object.entries(apis).map(([apiName, own]) => {
    const settings: ServeSettings = {
      ...inherited,
      ...own,
      apiName,
      placeOf: (name, item) => server.placeOf?.(name, item, apiName) ?? server.placeOf?.(name, item),
    }
    if (settings.openapi === undefined)
      throw new UsageError(`${nameOf(server, "apis")}: ${apiName} needs openapi, its document.`)
    const variables = OWN_VARIABLES.map((variable) => [variable, env[variableFor(settings, variable)]])
    return { settings, env: Object.fromEntries([...common, ...variables]) }
  })
}

/** Does the work for each API, by its name. A mistake in the settings then says whose it is. */
export async function byApi<A>(
  server: ServeSettings,
  env: Environment,
  work: (api: OneApi) => A | Promise<A>,
): Promise<Record<string, A>> {
  const results: Record<string, A> = {}
  for (const api of eachApi(server, env)) {
    const { apiName = "" } = api.settings
    try {
      results[apiName] = await work(api)
    } catch (error) {
      throw error instanceof UsageError
        ? new UsageError(`${apiName}: ${aboutApi(api.settings, error.message)}`)
        : error
    }
  }
  return results
}

/** The options of a server with `apis`, from the way to get those of a server with one. */
export async function withApis(
  server: ServeSettings,
  env: Environment,
  optionsOf: (settings: ServeSettings, env: Environment) => CountersignOptions | Promise<CountersignOptions>,
): Promise<CountersignOptions> {
  const apis = await byApi(server, env, async (api): Promise<ApiOptions> => {
    const all = Object.entries(await optionsOf(api.settings, api.env))
    return Object.fromEntries(all.filter(([key]) => key in optionTables.API_OPTIONS))
  })
  return { ...networkOptions(server, env), ...toolOptions(server), apis }
}
