import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { UsageError } from "../UsageError.ts"
import type { Given } from "./parse.ts"
import type { ServeSettings } from "./serveFlags.ts"

const DEFAULT_CONFIG = "countersign.yaml"

/**
 * A file in the current folder is read only when no document is named. An assistant starts us in whatever project
 * is open, and that project must not get to say where a credential goes.
 */
export function configPathOf({ config, openapi }: Given, folder: string): string | undefined {
  if (typeof config === "string") return config
  const path = resolve(folder, DEFAULT_CONFIG)
  return openapi === undefined && existsSync(path) ? path : undefined
}

/** A flag wins over the config file, and adds to a list there. */
export async function loadSettings(given: Given, folder: string): Promise<ServeSettings> {
  const path = configPathOf(given, folder)
  if (path === undefined) return given
  const { placeOf, ...written } = await (await import("./configFile.ts")).readConfig(path)
  const merged = Object.entries(given).map(([name, value]) => [
    name,
    Array.isArray(value) ? [Reflect.get(written, name) ?? [], value].flat() : value,
  ])
  return {
    ...written,
    ...Object.fromEntries(merged),
    placeOf: (name, item, api) =>
      !api && item === undefined && name in given ? undefined : placeOf?.(name, item, api),
  }
}

export function documentOf({ openapi }: ServeSettings): string {
  if (openapi !== undefined) return openapi
  throw new UsageError(
    `Name the API's document with --openapi <file or URL>, or in ${DEFAULT_CONFIG}. See --help.`,
  )
}
