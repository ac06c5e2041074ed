import { homedir, hostname, userInfo } from "node:os"
import { isAbsolute, join } from "node:path"
import type { ConfirmationOptions } from "@countersign/library"
import { layerLocalLedger } from "@countersign/sqlite"
import { UsageError } from "../UsageError.ts"
import type { Environment } from "./Flag.ts"
import { postgresTls } from "./postgresTls.ts"

const REMEDY =
  "Set XDG_STATE_HOME to a folder that this user can write to, or COUNTERSIGN_DATABASE_URL. With --ledger memory nothing is written, and a restart forgets what has run."

export function stateFolder({ XDG_STATE_HOME: configured = "", HOME }: Environment): string {
  // The XDG specification says to ignore a relative path.
  return join(isAbsolute(configured) ? configured : join(HOME || homedir(), ".local", "state"), "countersign")
}

/** A container's user often has no name. */
export function localUser(): string {
  try {
    return userInfo().username
  } catch {
    return `uid ${process.getuid?.()}`
  }
}

/** Whose `countersign approve` a stdio server answers to. A local ledger is one user's already. */
export const terminalOf = (env: Environment): string =>
  env.COUNTERSIGN_DATABASE_URL ? `${localUser()}@${hostname()}` : "local"

/** PostgreSQL if the environment names a database, and otherwise the user's own file. */
export async function ledgerOptions(
  env: Environment,
  choice?: "local" | "memory",
): Promise<Pick<ConfirmationOptions, "keys" | "ledger">> {
  const { COUNTERSIGN_DATABASE_URL: url, COUNTERSIGN_SEAL_KEYS: ring } = env
  const keys = ring
    ? ring
        .split(",")
        .map((key) => key.trim())
        .filter(Boolean)
    : undefined
  if (url && choice)
    throw new UsageError(`--ledger ${choice} cannot go with COUNTERSIGN_DATABASE_URL. Leave one out.`)
  if (url)
    return {
      keys,
      ledger: (await import("@countersign/postgres")).layerPostgres({ url, tls: postgresTls(env) }),
    }
  // The library refuses keys without a shared ledger, and says why.
  return keys || choice === "memory"
    ? { keys }
    : { ledger: layerLocalLedger({ folder: stateFolder(env), remedy: REMEDY }) }
}
