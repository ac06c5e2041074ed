import { Approvals, type Ledger, makeDesk, type Sealer, ToolRefused } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { LoopbackServer } from "./loopbackServer.ts"

/** Shows the person a URL that holds a secret, and says whether it could. It must tell nobody else the URL. */
export type OpenBrowser = (url: string) => boolean | Promise<boolean>

/** A process that ends with the call still owes the browser its last page. */
const LAST_PAGE_MS = 500

/** It has no cause, since an opener's error may quote the URL. */
const noBrowser = () =>
  new ToolRefused({
    code: "no_browser",
    message:
      "A person must approve this call on a page, but no browser could be opened. Nothing was sent. Ask the user to set BROWSER, in this server's environment, to a program that opens one.",
  })

const make = Effect.fnUntraced(function* (open: OpenBrowser, lifetimeMs: number) {
  const desk = yield* makeDesk
  let starting: Promise<LoopbackServer> | undefined
  const server = Effect.promise(
    () => (starting ??= import("./loopbackServer.ts").then((loaded) => loaded.startLoopbackServer(desk))),
  )
  const stop = Effect.flatMap(Effect.delay(server, LAST_PAGE_MS), (started) =>
    Effect.sync(() => started.close()),
  )
  yield* Effect.addFinalizer(() => (starting ? stop : Effect.void))

  const approvals: Approvals = {
    ...desk,
    lifetimeMs,
    reaches: () => true,
    urlOf: (id) => Effect.map(server, (started) => started.urlOf(id)),
    request: Effect.fnUntraced(function* (request) {
      const { id } = request.challenge
      const url = (yield* server).secretUrlOf(id)
      yield* desk.request(request)
      const opened = Effect.tryPromise(async () => open(url))
      if (yield* Effect.orElseSucceed(opened, () => false)) return
      yield* desk.withdraw(id)
      yield* noBrowser()
    }),
  }
  return approvals
})

/** The page for the person at this machine. Nothing is loaded, and nothing listens, until a call needs it. */
export const layerLoopbackApprovals = (
  open: OpenBrowser,
  lifetimeMs: number,
): Layer.Layer<never, never, Ledger | Sealer> => Layer.effect(Approvals, make(open, lifetimeMs))
