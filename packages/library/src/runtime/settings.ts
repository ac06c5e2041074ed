import {
  allObservers,
  CONFIRM_SETTINGS,
  defaultSettings,
  InvalidSettings,
  MIN_RESULT_BUDGET,
  type Observer,
  Observers,
  Settings,
} from "@countersign/core"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { CountersignOptions } from "../options.ts"

type Options = Pick<
  CountersignOptions,
  "confirmations" | "callTimeoutMs" | "resultBudget" | "observers" | "now"
>

/** Beyond this, a timer of Node's fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1
/** With its structured twin and its escapes, a larger result could pass the 10 MiB that clients accept. */
const MAX_RESULT_BUDGET = 2_000_000

const TO_STDERR: Observer = {
  onDefect: (cause, where) => console.error(`countersign: a defect in ${where}:`, cause),
}

export const observersFrom = ({ observers = [TO_STDERR] }: Options): Required<Observer> =>
  allObservers(observers)

function within(name: string, value: number, least: number, most: number): number {
  if (value >= least && value <= most) return value
  throw new InvalidSettings({ message: `${name} must be a number from ${least} to ${most}.` })
}

/** Throws `InvalidSettings`. */
export function settingsOf({ confirmations = {}, callTimeoutMs, resultBudget }: Options): Settings {
  const confirm = confirmations.level ?? defaultSettings.confirm
  if (!CONFIRM_SETTINGS.includes(confirm)) {
    throw new InvalidSettings({
      message: `The confirmation level must be one of: ${CONFIRM_SETTINGS.join(", ")}.`,
    })
  }
  return {
    confirm,
    callTimeoutMs: within(
      "The timeout in milliseconds",
      callTimeoutMs ?? defaultSettings.callTimeoutMs,
      1,
      LONGEST_TIMER_MS - 60_000,
    ),
    blockMs: within(
      "The block in milliseconds",
      confirmations.blockMs ?? defaultSettings.blockMs,
      0,
      LONGEST_TIMER_MS,
    ),
    resultBudget: within(
      "The result budget",
      resultBudget ?? defaultSettings.resultBudget,
      MIN_RESULT_BUDGET,
      MAX_RESULT_BUDGET,
    ),
  }
}

/** The date comes from `now`. Waiting still takes real time. */
const layerClock = (now: () => Date | number) =>
  Layer.effect(
    Clock.Clock,
    Clock.clockWith((real) => {
      const currentTimeMillisUnsafe = () => Number(now())
      const overrides = { currentTimeMillisUnsafe, currentTimeMillis: Effect.sync(currentTimeMillisUnsafe) }
      return Effect.succeed<Clock.Clock>(Object.assign(Object.create(real), overrides))
    }),
  )

export const layerSettings = (options: Options): Layer.Layer<never> =>
  Layer.mergeAll(
    Layer.succeed(Settings, settingsOf(options)),
    Layer.succeed(Observers, observersFrom(options)),
    options.now ? layerClock(options.now) : Layer.empty,
  )
