import { statSync } from "node:fs"
import { resolve } from "node:path"
import type { OneCallerOptions } from "@countersign/library"
import { configFolder } from "../credentials/files.ts"
import { UsageError } from "../UsageError.ts"
import type { Environment } from "./Flag.ts"
import { stateFolder } from "./ledgerOptions.ts"
import { nameOf, type ServeSettings } from "./serveFlags.ts"

/** The shared folder, and those of our own files that must stay out of a model's reach should they lie within it. */
export function filesOptions(
  settings: ServeSettings,
  env: Environment,
): Pick<OneCallerOptions, "files" | "privateFiles"> {
  const { files, configFile, apis = {} } = settings
  if (files === undefined) return {}
  if (!statSync(files, { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`${nameOf(settings, "files")} must name a folder that exists, and ${files} is none.`)
  const secrets = [settings, ...Object.values(apis)].flatMap((one) => [
    one?.["token-file"],
    one?.["client-cert"],
    one?.["client-key"],
  ])
  const ours = [configFile, ...secrets, configFolder(env), stateFolder(env)]
  return { files: resolve(files), privateFiles: ours.filter((path) => path !== undefined) }
}
