import { messageOf } from "@countersign/core"
import { type Assumptions, checkAssumptions, httpProfile, oneCallerProfile } from "@countersign/guestcraft"
import type { Invocation } from "../Command.ts"
import { serveOverStdio } from "../serving/stdio.ts"
import { networkOptions, toolOptions } from "../settings/apiOptions.ts"
import { confirmationOptions } from "../settings/confirmationOptions.ts"
import { HTTP_FLAGS, type ServeSettings } from "../settings/serveFlags.ts"
import { UsageError } from "../UsageError.ts"

const VARIABLES = {
  baseUrl: "GUESTCRAFT_BASE_URL",
  apiKey: "GUESTCRAFT_API_KEY",
  organizationToken: "GUESTCRAFT_ORGANIZATION_TOKEN",
  workspaceId: "GUESTCRAFT_WORKSPACE_ID",
}

async function readAssumptions(path: string): Promise<Assumptions> {
  const { readYamlFile } = await import("../settings/yamlFile.ts")
  const { value: written } = await readYamlFile(path, "--assumptions")
  try {
    checkAssumptions(written)
    return written
  } catch (error) {
    throw new UsageError(`--assumptions ${path}: ${messageOf(error)}`)
  }
}

export async function run({ given, env }: Invocation): Promise<void> {
  const settings: ServeSettings & { readonly assumptions?: string } = given
  const variable = (name: keyof typeof VARIABLES) => env[VARIABLES[name]]?.trim() || undefined
  const caller = {
    apiKey: variable("apiKey"),
    organizationToken: variable("organizationToken"),
    workspaceId: variable("workspaceId"),
  }
  const options = {
    ...networkOptions(settings, env),
    ...toolOptions(settings),
    baseUrl: variable("baseUrl") ?? "",
    assumptions: settings.assumptions ? await readAssumptions(settings.assumptions) : undefined,
    confirmations: await confirmationOptions(settings, env),
  }
  if (!settings.http) {
    const stray = Object.keys(HTTP_FLAGS).find((flag) => flag in given)
    if (stray) throw new UsageError(`--${stray} needs --http.`)
    return serveOverStdio(oneCallerProfile({ ...options, ...caller }, VARIABLES))
  }
  const held = (["apiKey", "organizationToken", "workspaceId"] as const).filter(variable)
  if (held.length > 0) {
    throw new UsageError(
      `With --http each request brings its own credential and workspace. Unset ${held.map((name) => VARIABLES[name]).join(" and ")}.`,
    )
  }
  const { serveOverHttp } = await import("../serving/http.ts")
  return serveOverHttp(httpProfile(options, VARIABLES), { ...settings, refresh: 0 })
}
