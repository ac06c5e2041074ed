import { hash } from "node:crypto"
import {
  CurrentOutbox,
  invalidSettings,
  type Ledger,
  makeCourier,
  Observers,
  type Pipeline,
  type Safe,
} from "@countersign/core"
import { isSecureUrl } from "@countersign/oauth"
import { fetchThrough } from "@countersign/openapi"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import type { CountersignOptions } from "../options.ts"
import type { Receiver } from "./webhook.ts"

const POLL_MS = 2000
const LAST_ROUND_MS = 2000
/** The least that Standard Webhooks allows. */
const KEY_BYTES = 24

type Options = Pick<CountersignOptions, "confirmations" | "ca" | "proxy">

function keyOf(secret: string | undefined): Uint8Array {
  const key = Buffer.from(/^whsec_([A-Za-z\d+/]+={0,2})$/.exec(secret?.trim() ?? "")?.[1] ?? "", "base64")
  if (key.length >= KEY_BYTES) return key
  throw invalidSettings(
    `--notify needs COUNTERSIGN_NOTIFY_SECRET (confirmations.notifySecret): whsec_ and ${KEY_BYTES} bytes or more in base64. Make one with: echo whsec_$(openssl rand -base64 32)`,
  )
}

function receiverOf({ confirmations = {}, ca, proxy }: Options): Receiver | undefined {
  const { notify: url, notifyFormat: format = "standard", notifySecret } = confirmations
  if (url === undefined) {
    if (format === "slack") throw invalidSettings("--notify-format needs --notify, the URL to send to.")
    return undefined
  }
  const parsed = URL.parse(url)
  if (!parsed || !isSecureUrl(url) || parsed.username || parsed.password)
    throw invalidSettings("--notify must be an https URL, or http on loopback, with no user or password.")
  const key = format === "slack" ? undefined : keyOf(notifySecret)
  return { url, format, key, fetch: fetchThrough({ ca, proxy }) ?? fetch }
}

export interface Notifying {
  /** For the desk, which posts to it. */
  readonly outbox: Layer.Layer<never>
  /** Delivers in the background. */
  readonly courier: Layer.Layer<never, never, Ledger | Safe | Pipeline>
}

/** Throws `InvalidSettings`. */
export function notifyingOf(options: Options): Notifying {
  const receiver = receiverOf(options)
  if (!receiver) return { outbox: Layer.empty, courier: Layer.empty }
  const [name, news] = [`outbox ${hash("sha256", receiver.url)}`, Latch.makeUnsafe()]
  const courier = Effect.gen(function* () {
    const [observers, { deliverTo }] = [yield* Observers, yield* Effect.promise(() => import("./webhook.ts"))]
    // A ledger that is down is reported by those who need it now.
    const round = (yield* makeCourier(name, deliverTo(receiver, observers))).pipe(
      Effect.ignore,
      Effect.catchDefect((defect) => Effect.sync(() => observers.onDefect(defect, "notifications"))),
    )
    // A command that ends with its call may be the last process to run for a while.
    yield* Effect.addFinalizer(() => Effect.timeoutOption(Effect.interruptible(round), LAST_ROUND_MS))
    yield* news.close.pipe(
      Effect.andThen(round),
      Effect.andThen(Effect.timeoutOption(news.await, POLL_MS)),
      Effect.forever,
      Effect.forkScoped,
    )
  })
  return {
    outbox: Layer.succeed(CurrentOutbox, { name, wake: news.open }),
    courier: Layer.effectDiscard(courier),
  }
}
