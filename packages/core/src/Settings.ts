import * as Context from "effect/Context"
import type { ConfirmSetting } from "./Tool.ts"

export interface Settings {
  readonly confirm: ConfirmSetting
  /** One deadline for the whole call. */
  readonly callTimeoutMs: number
  /** How long an `unknown` outcome keeps the same call from running again. */
  readonly blockMs: number
  /** The most characters in a result. */
  readonly resultBudget: number
}

export const defaultSettings: Settings = {
  confirm: "auto",
  callTimeoutMs: 45_000, // Clients give up at 60 seconds.
  blockMs: 3_600_000,
  resultBudget: 40_000,
}

export const Settings: Context.Reference<Settings> = Context.Reference("countersign/Settings", {
  defaultValue: () => defaultSettings,
})
