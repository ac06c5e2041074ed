import { allObservers, type Observer, Observers, Settings, settingsOf } from "@countersign/core"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { CountersignOptions } from "../options.ts"

type Options = Omit<CountersignOptions, "tools">

const TO_STDERR: Observer = {
  onDefect: (cause, where) =>
    console.error(
      where === "start" ? "countersign: it could not start:" : `countersign: a defect in ${where}:`,
      cause,
    ),
  onNotice: (message) => console.error(`countersign: ${message}`),
}

export const observersFrom = ({ observers = [TO_STDERR] }: Options): Required<Observer> =>
  allObservers([observers].flat())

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
