import type { Invocation } from "../Command.ts"
import { openListingCache } from "../serving/listingCache.ts"
import { serveOverStdio } from "../serving/stdio.ts"
import { apiOptions } from "../settings/apiOptions.ts"
import { withApis } from "../settings/apis.ts"
import { confirmationOptions } from "../settings/confirmationOptions.ts"
import { loadSettings } from "../settings/load.ts"
import { oneCallerOptions } from "../settings/oneCallerOptions.ts"
import { HTTP_FLAGS, OAUTH_FLAGS, SIGN_IN_FLAGS } from "../settings/serveFlags.ts"
import { UsageError } from "../UsageError.ts"

export async function run({ given, env, folder }: Invocation): Promise<void> {
  const settings = await loadSettings(given, folder)
  const confirmations = await confirmationOptions(settings, env)
  if (settings.http) {
    if (settings.files !== undefined)
      throw new UsageError(
        "--files cannot go with --http, where every caller would reach the server's files.",
      )
    const [{ serveOverHttp }, { withAuth }] = await Promise.all([
      import("../serving/http.ts"),
      import("../settings/authOptions.ts"),
    ])
    const served = settings.apis ? await withApis(settings, env, apiOptions) : apiOptions(settings, env)
    return serveOverHttp(await withAuth({ ...served, confirmations }, settings, env), settings)
  }
  const stray = Object.keys({ ...HTTP_FLAGS, ...SIGN_IN_FLAGS, ...OAUTH_FLAGS }).find((flag) => flag in given)
  if (stray) throw new UsageError(`--${stray} needs --http.`)
  const options = { ...(await oneCallerOptions(settings, env)), confirmations }
  return serveOverStdio(options, () => openListingCache(settings, env))
}
