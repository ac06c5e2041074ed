import { once } from "node:events"
import { setFlagsFromString } from "node:v8"
import { missingDatabase, startHotel } from "@countersign/hotel-api"
import type { Invocation } from "../Command.ts"
import { askingHere } from "../demo/askingHere.ts"
import { askingOnPage } from "../demo/askingOnPage.ts"
import { printConnections } from "../demo/connections.ts"
import { heading, say } from "../demo/screen.ts"
import { playStory } from "../demo/story.ts"
import { confirmationOptions } from "../settings/confirmationOptions.ts"
import { withProgress } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"

interface DemoSettings {
  readonly serve?: boolean
  readonly approval?: boolean
  readonly port?: number
  readonly issuer?: string
}

const cannotListen = (error: NodeJS.ErrnoException) =>
  Promise.reject(
    error.syscall === "listen" || error.code === "ERR_SOCKET_BAD_PORT"
      ? new UsageError(`Cannot listen (${error.message}). Choose another --port.`)
      : error,
  )

export async function run({ given, env }: Invocation): Promise<void> {
  const { serve, approval, port = 0, issuer }: DemoSettings = given
  if (issuer && !serve) throw new UsageError("--issuer needs --serve.")
  if (approval && serve) throw new UsageError("--approval plays the story, so it cannot go with --serve.")
  const missing = missingDatabase()
  if (missing)
    throw new UsageError(
      `The demo needs a 27 MB database, which Countersign is installed without. Add it beside Countersign, with -g if that is global: npm install ${missing}`,
    )
  heading("Countersign at a hotel's front desk")
  say(
    "A small hotel runs in this process, with its own API, PostgreSQL and MCP endpoint. Its data is gone when this ends.",
  )
  // Optimising PostgreSQL's WebAssembly would double the work of starting, and a demo never earns that back.
  setFlagsFromString("--liftoff-only")
  const hotel = await withProgress("Opening the hotel", startHotel({ port, issuer }).catch(cannotListen))
  try {
    if (serve) {
      const stopped = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)))
      printConnections(hotel, issuer)
      await stopped
    } else {
      const assistant = await (approval
        ? askingOnPage(
            { baseUrl: hotel.url, apiKey: hotel.credentials.apiKey },
            (await confirmationOptions({}, env)).openBrowser,
          )
        : askingHere(hotel))
      await playStory(assistant).finally(() => assistant.close())
    }
  } finally {
    await hotel.close()
  }
}
