import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { UsageError } from "../UsageError.ts"

const PATIENCE_MINUTES = 10

/** Listens on loopback (RFC 8252), lets `start` send the user off, and gives the URL that the browser returns to. */
export const loopbackRedirect = async <A>(
  { port = 0, state }: { readonly port?: number | undefined; readonly state: string },
  start: (redirectUri: string) => Promise<A>,
): Promise<{ readonly callback: URL; readonly started: A }> => {
  const server = createServer().listen(port, "127.0.0.1")
  await once(server, "listening").catch((error: NodeJS.ErrnoException) => {
    throw new UsageError(`Cannot listen on port ${port} (${error.code}). Choose another with --port.`)
  })
  const redirectUri = `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`
  let timer: NodeJS.Timeout | undefined
  try {
    const returned = new Promise<URL>((resolve, reject) => {
      const late = `Nobody signed in within ${PATIENCE_MINUTES} minutes. Without a browser here, use --device.`
      timer = setTimeout(() => reject(new UsageError(late)), PATIENCE_MINUTES * 60_000)
      server.on("request", (request, response) => {
        const query = URL.parse(request.url ?? "", redirectUri)?.searchParams
        response.setHeader("content-type", "text/plain; charset=utf-8").setHeader("cache-control", "no-store")
        // Any page can call this port, so a stray request must not end the sign-in.
        if (query?.get("state") !== state)
          return void response.writeHead(400).end("This is not the pending sign-in.")
        response.once("close", () => resolve(new URL(`${redirectUri}?${query.toString()}`)))
        response.end("You can close this page and return to the terminal.")
      })
    })
    const [callback, started] = await Promise.all([returned, start(redirectUri)])
    return { callback, started }
  } finally {
    clearTimeout(timer)
    server.close().closeAllConnections()
  }
}
