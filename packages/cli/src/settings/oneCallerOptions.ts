import type { OneCallerOptions } from "@countersign/library"
import { apiOptions } from "./apiOptions.ts"
import { withApis } from "./apis.ts"
import { callerCredential } from "./credentialOptions.ts"
import { filesOptions } from "./filesOptions.ts"
import type { Environment } from "./Flag.ts"
import { localUser } from "./ledgerOptions.ts"
import type { ServeSettings } from "./serveFlags.ts"

/** The API as this user reaches it. */
export async function optionsForOneApi(
  settings: ServeSettings,
  env: Environment,
): Promise<OneCallerOptions & { readonly openapi: string }> {
  const options = apiOptions(settings, env)
  const declaredBaseUrl = async () => {
    const { inspect } = await import("../inspection.ts")
    return inspect(options)
      .then((api) => api.baseUrl().href)
      .catch(() => undefined)
  }
  return {
    ...options,
    ...filesOptions(settings, env),
    callerName: localUser(),
    credential: await callerCredential(settings, env, declaredBaseUrl),
  }
}

/** All of the server's APIs as this user reaches them. */
export const oneCallerOptions = async (
  settings: ServeSettings,
  env: Environment,
): Promise<OneCallerOptions> =>
  settings.apis
    ? {
        ...(await withApis(settings, env, optionsForOneApi)),
        ...filesOptions(settings, env),
        callerName: localUser(),
      }
    : optionsForOneApi(settings, env)
