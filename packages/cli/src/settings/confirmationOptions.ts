import type { ConfirmationOptions } from "@countersign/library"
import { inMilliseconds } from "./apiOptions.ts"
import type { Environment } from "./Flag.ts"
import type { Settings } from "./Settings.ts"

export async function confirmationOptions(
  settings: Settings,
  env: Environment,
): Promise<ConfirmationOptions> {
  const { COUNTERSIGN_DATABASE_URL: url, COUNTERSIGN_SEAL_KEYS: keys } = env
  return {
    level: settings.confirm,
    blockMs: inMilliseconds(settings["unknown-block"]),
    keys: keys
      ? keys
          .split(",")
          .map((key) => key.trim())
          .filter(Boolean)
      : undefined,
    ledger: url ? (await import("@countersign/postgres")).layerPostgres({ url }) : undefined,
  }
}
