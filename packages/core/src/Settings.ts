import * as Context from "effect/Context"
import { type Defaulted, withDefaults } from "./options/decode.ts"
import { choice, defaulting, number, type OptionsOf } from "./options/Declaration.ts"
import { MIN_RESULT_BUDGET } from "./result/shape.ts"
import { CONFIRM_SETTINGS, type ConfirmSetting } from "./policy/Level.ts"

/** Just under the longest timer of Node's, beyond which a timer fires at once. */
export const LONGEST_WAIT_MS = 2_147_400_000

/** The options that the pipeline reads. */
export const PIPELINE_OPTIONS = {
  /** One deadline for the whole call. 45 seconds by default, since clients give up at 60. */
  callTimeoutMs: defaulting(
    45_000,
    number({
      flag: "timeout",
      unit: "seconds",
      min: 1,
      max: LONGEST_WAIT_MS,
      help: "One deadline for a whole call",
    }),
  ),
  /** The most characters in a result. */
  resultBudget: defaulting(
    40_000,
    number({
      flag: "result-budget",
      value: "characters",
      whole: true,
      min: MIN_RESULT_BUDGET,
      // With its structured twin and its escapes, a larger result could pass the 10 MiB that clients accept.
      max: 2_000_000,
      help: "The longest result to give the model",
    }),
  ),
}

/** The options under `confirmations` that the gate reads. */
export const GATE_OPTIONS = {
  /** Who confirms a destructive call. By default a person does. */
  level: defaulting(
    "ask",
    choice(CONFIRM_SETTINGS, {
      flag: "confirm",
      help: "Who confirms a destructive call. token and auto let the model, for unattended runs",
    }),
  ),
  /** How long an `unknown` outcome keeps the same call from running again. An hour by default. */
  blockMs: defaulting(
    3_600_000,
    number({
      flag: "unknown-block",
      unit: "seconds",
      max: LONGEST_WAIT_MS,
      help: "How long an unknown outcome keeps the same call from running again",
    }),
  ),
  /** How long what an undo needs is kept, encrypted. Seven days by default, and 0 keeps nothing. */
  keepUndoMs: defaulting(
    7 * 24 * 3_600_000,
    number({
      flag: "keep-undo",
      unit: "seconds",
      max: 365 * 24 * 3_600_000,
      help: "How long earlier values are kept for an undo. 0 keeps none",
    }),
  ),
}

/** What the pipeline and the gate run with. */
export interface Settings
  extends Defaulted<typeof PIPELINE_OPTIONS>, Omit<Defaulted<typeof GATE_OPTIONS>, "level"> {
  readonly confirm: ConfirmSetting
}

export function settingsOf(
  options: OptionsOf<typeof PIPELINE_OPTIONS> & { confirmations?: OptionsOf<typeof GATE_OPTIONS> },
): Settings {
  const { level: confirm, ...gate } = withDefaults(GATE_OPTIONS, options.confirmations)
  return { ...withDefaults(PIPELINE_OPTIONS, options), ...gate, confirm }
}

export const defaultSettings: Settings = settingsOf({})

export const Settings: Context.Reference<Settings> = Context.Reference("countersign/Settings", {
  defaultValue: () => defaultSettings,
})
