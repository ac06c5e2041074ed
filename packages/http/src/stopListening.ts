import type { Server } from "node:http"
import { Server as NetServer } from "node:net"
import { setImmediate as nextTurn } from "node:timers/promises"

const BRIEF_TURN_MS = 0.05
const MAX_SEARCH_MS = 1000

/** Ends after a turn of the event loop that was brief and brought nothing, so that nothing waits in the kernel. */
async function lull(server: Server): Promise<void> {
  let arrivals = 0
  for (const event of ["connection", "request"]) server.on(event, () => arrivals++)
  await nextTurn()
  for (const limit = performance.now() + MAX_SEARCH_MS; performance.now() < limit;) {
    const [began, before] = [performance.now(), arrivals]
    await nextTurn()
    if (arrivals === before && performance.now() - began < BRIEF_TURN_MS) return
  }
}

/**
 * Stops taking connections with care for the requests on their way, which a proxy could not send again.
 * A plain `close` resets the connections in the kernel's queue, and cuts those whose request it has not read yet.
 * What connects between the lull and the close is still reset, and only the proxy can prevent that.
 */
export async function stopListening(server: Server, lingerMs: number): Promise<void> {
  await lull(server)
  await new Promise<void>((resolve) => {
    const timer = setTimeout(resolve, lingerMs)
    // Each answer closes its connection, so a proxy that still sends requests soon has none left.
    server.on("request", () => timer.refresh())
    NetServer.prototype.close.call(server, () => resolve(clearTimeout(timer)))
  })
  await lull(server)
  server.close() // This closes the connections that are still idle.
}
