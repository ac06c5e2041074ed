/** Who must say yes, from the weakest to the strongest. */
export const LEVELS = ["token", "ask", "approval"] as const
export type Level = (typeof LEVELS)[number]

/** `auto` is `ask` for a client that can ask its person, and `token` for any other. */
export const CONFIRM_SETTINGS = ["auto", "token", "ask", "approval"] as const
/** Who must agree before a tool runs, as a rule or the tool's author sets it. */
export type ConfirmSetting = (typeof CONFIRM_SETTINGS)[number]

const BY_STRICTNESS: ReadonlyArray<ConfirmSetting | undefined> = [
  undefined,
  "token",
  "auto",
  "ask",
  "approval",
]

export const meets = (level: ConfirmSetting | undefined, required: ConfirmSetting | undefined): boolean =>
  BY_STRICTNESS.indexOf(level) >= BY_STRICTNESS.indexOf(required)

export const stricter = <A extends ConfirmSetting | undefined>(one: A, other: A): A =>
  meets(one, other) ? one : other

export function levelFor(setting: ConfirmSetting, clientCanAsk: boolean): Level {
  if (setting !== "auto") return setting
  return clientCanAsk ? "ask" : "token"
}
