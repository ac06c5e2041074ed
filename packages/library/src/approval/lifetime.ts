import { InvalidSettings } from "@countersign/core"
import type { ConfirmationOptions } from "../options.ts"

const DEFAULT_MS = 15 * 60_000
const LONGEST_MS = 24 * 3_600_000

/** How long a person has. Throws `InvalidSettings`. */
export function lifetimeOf({ approvalTimeoutMs = DEFAULT_MS }: ConfirmationOptions = {}): number {
  if (approvalTimeoutMs >= 1000 && approvalTimeoutMs <= LONGEST_MS) return Math.round(approvalTimeoutMs)
  throw new InvalidSettings({ message: "The approval timeout must be from one second to 24 hours." })
}
