import { messageOf } from "@countersign/core"
import { type Assumptions, checkAssumptions, httpProfile, oneCallerProfile } from "@countersign/guestcraft"
import type { OneCallerOptions } from "@countersign/library"
import type { Invocation } from "../Command.ts"
import { serveOverStdio } from "../serving/stdio.ts"
import { networkOptions, toolOptions } from "../settings/apiOptions.ts"
import { confirmationOptions } from "../settings/confirmationOptions.ts"
import type { Environment } from "../settings/Flag.ts"
import { HTTP_FLAGS, type ServeSettings } from "../settings/serveFlags.ts"
import { UsageError } from "../UsageError.ts"

export const VARIABLES = {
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

type Settings = ServeSettings & { readonly assumptions?: string }

const valueOf = (name: keyof typeof VARIABLES, env: Environment) => env[VARIABLES[name]]?.trim() || undefined

const instanceOptions = async (settings: Settings, env: Environment) => ({
  ...networkOptions(settings, env),
  ...toolOptions(settings),
  baseUrl: valueOf("baseUrl", env) ?? "",
  documentToken: env.COUNTERSIGN_DOCUMENT_TOKEN?.trim() || undefined,
  assumptions: settings.assumptions ? await readAssumptions(settings.assumptions) : undefined,
  confirmations: await confirmationOptions(settings, env),
})

export async function stdioOptions(settings: Settings, env: Environment): Promise<OneCallerOptions> {
  const stray = Object.keys(HTTP_FLAGS).find((flag) => flag in settings)
  if (stray) throw new UsageError(`--${stray} needs --http.`)
  const caller = {
    apiKey: valueOf("apiKey", env),
    organizationToken: valueOf("organizationToken", env),
    workspaceId: valueOf("workspaceId", env),
  }
  return oneCallerProfile({ ...(await instanceOptions(settings, env)), ...caller }, VARIABLES)
}

export async function run({ given, env }: Invocation): Promise<void> {
  const settings: Settings = given
  if (!settings.http) return serveOverStdio(await stdioOptions(settings, env))
  if (settings.confirm === "approval")
    throw new UsageError(
      "With --http, --confirm approval would need people who sign in, and a key names no person. Use --confirm ask.",
    )
  const held = (["apiKey", "organizationToken", "workspaceId"] as const).filter((name) => valueOf(name, env))
  if (held.length > 0) {
    throw new UsageError(
      `With --http each request brings its own credential and workspace. Unset ${held.map((name) => VARIABLES[name]).join(" and ")}.`,
    )
  }
  const { serveOverHttp } = await import("../serving/http.ts")
  return serveOverHttp(httpProfile(await instanceOptions(settings, env), VARIABLES), {
    ...settings,
    refresh: 0,
  })
}
