import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { expect, it, onTestFinished } from "vitest"
import { fetchWithLookup } from "../src/index.ts"

it("connects to the address that the given lookup names", async () => {
  const server = createServer((request, response) => response.end(request.headers.host)).listen(
    0,
    "127.0.0.1",
  )
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, "listening")
  const host = `pinned.invalid:${(server.address() as AddressInfo).port}`
  const send = fetchWithLookup({}, (_hostname, _options, answer) =>
    answer(null, [{ address: "127.0.0.1", family: 4 }]),
  )
  expect(await (await send(`http://${host}/`, {})).text()).toBe(host)
})
