import { existsSync } from "node:fs"
import { delimiter, resolve } from "node:path"
import { type ConfirmationOptions, optionTables } from "@countersign/library"
import { UsageError } from "../UsageError.ts"
import { type Environment, optionsFrom } from "./Flag.ts"
import { ledgerOptions, terminalOf } from "./ledgerOptions.ts"
import { nameOf, type ServeSettings } from "./serveFlags.ts"

/** Why no browser can be opened here, where that is plain without trying. */
export function whyNoBrowser(env: Environment): string | undefined {
  const { BROWSER, PATH = "", DISPLAY, WAYLAND_DISPLAY, WSL_DISTRO_NAME } = env
  if (process.platform === "win32") return undefined
  if (BROWSER) {
    const folders = BROWSER.includes("/") ? ["."] : PATH.split(delimiter)
    return folders.some((folder) => existsSync(resolve(folder, BROWSER)))
      ? undefined
      : `BROWSER is ${JSON.stringify(BROWSER)}, and there is no such program. Give one program, with no arguments`
  }
  return process.platform === "darwin" || DISPLAY || WAYLAND_DISPLAY || WSL_DISTRO_NAME
    ? undefined
    : "there is no display. Pass DISPLAY or WAYLAND_DISPLAY to this server, or set BROWSER to a program that opens a page"
}

function approvalOptions(settings: ServeSettings, env: Environment): ConfirmationOptions {
  const { COUNTERSIGN_APPROVAL_CLIENT_ID: id, COUNTERSIGN_APPROVAL_CLIENT_SECRET: secret } = env
  const obstacle = whyNoBrowser(env)
  if (obstacle && settings.confirm === "approval" && !settings.http)
    throw new UsageError(`${nameOf(settings, "confirm")} approval needs a browser, but ${obstacle}.`)
  return {
    approvalClient: id ? { id, secret, tenantClaim: settings["tenant-claim"] } : undefined,
    notifySecret: env.COUNTERSIGN_NOTIFY_SECRET,
    openBrowser: obstacle
      ? undefined
      : async (url) => (await import("../credentials/openBrowser.ts")).openBrowser(url, env),
  }
}

export async function confirmationOptions(
  settings: ServeSettings,
  env: Environment,
): Promise<ConfirmationOptions> {
  const storage = await ledgerOptions(env, settings.ledger)
  return {
    ...approvalOptions(settings, env),
    ...optionsFrom(optionTables.CONFIRMATION_OPTIONS, settings),
    notify: settings.notify ?? (env.COUNTERSIGN_NOTIFY_URL || undefined),
    ...storage,
    terminal: storage.ledger && terminalOf(env),
  }
}
