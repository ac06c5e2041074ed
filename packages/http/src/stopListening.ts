import type { Server } from "node:http"
import { Server as NetServer } from "node:net"
import { setImmediate as nextTurn } from "node:timers/promises"

const BRIEF_TURN_MS = 0.05
const MAX_SEARCH_MS = 1000

/** Ends after a turn of the event loop that was brief and accepted nothing, so the kernel's queue is empty. */
async function lull(server: Server): Promise<void> {
  let accepted = 0
  server.on("connection", () => accepted++)
  await nextTurn()
  for (const limit = performance.now() + MAX_SEARCH_MS; performance.now() < limit;) {
    const [began, before] = [performance.now(), accepted]
    await nextTurn()
    if (accepted === before && performance.now() - began < BRIEF_TURN_MS) return
  }
}

/**
 * Stops taking connections without losing a request that is on its way, which a proxy could not send again.
 * A plain `close` resets the connections in the kernel's queue, and cuts those whose request it has not read yet.
 */
export async function stopListening(server: Server, lingerMs: number): Promise<void> {
  await lull(server)
  let timer: NodeJS.Timeout | undefined
  await new Promise((resolve) => {
    NetServer.prototype.close.call(server, resolve)
    timer = setTimeout(resolve, lingerMs)
  })
  clearTimeout(timer)
  server.close() // This closes the connections that are still idle.
}
