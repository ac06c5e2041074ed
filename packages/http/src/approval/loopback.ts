import { CurrentVenue, type Desk, type Ledger, type Safe, ToolRefused, type Venue } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import type { LoopbackServer } from "./loopbackServer.ts"

/**
 * Shows the person a URL that holds a secret, and says whether it could. It must tell nobody else the URL. It may
 * take until the browser ends to say so.
 */
export type OpenBrowser = (url: string) => boolean | Promise<boolean>

type Services = Desk | Ledger | Safe

/** A browser that has not failed by then is taken to be showing the page. */
const OPENING_MS = 1500

/** It has no cause, since an opener's error may quote the URL. */
const noBrowser = () =>
  new ToolRefused({
    code: "no_browser",
    message:
      "A person must approve this call on a page, but no browser could be opened. Nothing was sent. Ask the user to set BROWSER, in this server's environment, to a program that opens one.",
  })

export interface LocalVenueOptions {
  readonly openBrowser: OpenBrowser | undefined
  readonly terminal: string | undefined
  readonly lifetimeMs: number
}

const GIVE_A_BROWSER = "Give the server a browser (BROWSER, or confirmations.openBrowser)."
const OR_A_TERMINAL =
  "Or decide at a terminal with `countersign approve`, for which the command must run without --ledger memory."

const make = Effect.fnUntraced(function* ({ openBrowser, terminal, lifetimeMs }: LocalVenueOptions) {
  const services = yield* Effect.context<Services>()
  let starting: Promise<LoopbackServer> | undefined
  const server = Effect.promise(
    () => (starting ??= import("./loopbackServer.ts").then((loaded) => loaded.startLoopbackServer(services))),
  )
  yield* Effect.addFinalizer(() => (starting ? Effect.flatMap(server, ({ close }) => close) : Effect.void))

  /** The address of each approval that the browser was given, or nothing if that failed. */
  const invited = new Map<string, string | undefined>()

  const open = Effect.fnUntraced(function* (id: string) {
    if (!openBrowser || invited.has(id)) return invited.get(id)
    const started = yield* server
    invited.set(id, started.urlOf(id))
    // If it fails later, the model's repeat hears of the terminal instead.
    const opening = Effect.tryPromise(async () => openBrowser(started.secretUrlOf(id))).pipe(
      Effect.orElseSucceed(() => false),
      Effect.map((isOpen) => !isOpen && invited.has(id) && invited.set(id, undefined)),
    )
    setTimeout(() => invited.delete(id), lifetimeMs).unref()
    yield* Effect.ignore(Effect.timeout(Fiber.join(yield* Effect.forkDetach(opening)), OPENING_MS))
    return invited.get(id)
  })

  const venue: Venue = {
    lifetimeMs,
    terminal,
    opensPage: true,
    takes: (level) => openBrowser !== undefined || (level === "ask" && terminal !== undefined),
    hasPage: () => openBrowser !== undefined,
    invite: (id, level) =>
      Effect.flatMap(open(id), (url) =>
        url || (level === "ask" && terminal) ? Effect.succeed(url) : noBrowser(),
      ),
    remedy: (level) => (level === "ask" ? `${GIVE_A_BROWSER} ${OR_A_TERMINAL}` : GIVE_A_BROWSER),
  }
  return venue
})

/** For the person at this machine: a page, or else their terminal. Nothing listens until a call needs it. */
export const layerLocalVenue = (options: LocalVenueOptions): Layer.Layer<never, never, Services> =>
  Layer.effect(CurrentVenue, make(options))
