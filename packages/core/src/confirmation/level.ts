import type { Reach } from "../Call.ts"
import type { ConfirmSetting } from "../Tool.ts"
import { type Level, LEVELS } from "./Challenge.ts"

/** The weakest level that the setting accepts from this client. */
export function requiredLevel(setting: ConfirmSetting, reach: Reach | undefined): Level {
  if (setting === "auto") return reach?.form ? "ask" : "token"
  return setting
}

export const meets = (level: Level, required: Level): boolean =>
  LEVELS.indexOf(level) >= LEVELS.indexOf(required)

/** The weakest level that can be offered and meets the required one. It falls up, never down. */
export function offeredLevel(required: Level, reach: Reach | undefined, hasPage: boolean): Level | undefined {
  const possible = { token: true, ask: reach?.form ?? false, approval: hasPage }
  return LEVELS.find((level) => possible[level] && meets(level, required))
}
