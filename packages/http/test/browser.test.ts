import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { expect, it, onTestFinished } from "vitest"
import { POST_HEADERS } from "../../mcp/test/http/shop.ts"
import { bearer, call, serve } from "./serve.ts"

const executablePath = process.env.TEST_CHROMIUM

async function site(): Promise<string> {
  const server = createServer((_, response) => response.end("A page")).listen(0, "127.0.0.1")
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, "listening")
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

it.skipIf(!executablePath)(
  "a page on an allowed origin can call a tool, and one on another cannot",
  async () => {
    const [allowed, other] = [await site(), await site()]
    const { url } = await serve({ allowedOrigins: [allowed] })
    const browser = await (await import("playwright-core")).chromium.launch({ executablePath })
    onTestFinished(() => browser.close())
    const page = await browser.newPage()
    const post = (headers: object, credentials: "omit" | "include" = "omit") =>
      page.evaluate(
        ([address, init]) =>
          fetch(address, init).then(
            async (response) => response.headers.get("www-authenticate") ?? response.text(),
            () => "blocked",
          ),
        [
          url,
          {
            method: "POST",
            credentials,
            headers: { ...POST_HEADERS, ...headers },
            body: JSON.stringify(call("whoami")),
          },
        ] as const,
      )

    await page.goto(allowed)
    expect(await post(bearer("key"))).toContain('"secret":"key"')
    expect(await post({})).toBe("Bearer")
    expect(await post(bearer("key"), "include")).toBe("blocked")
    await page.goto(other)
    expect(await post(bearer("key"))).toBe("blocked")
  },
  90_000,
)
