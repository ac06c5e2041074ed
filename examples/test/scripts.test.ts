import { spawn } from "node:child_process"
import { createInterface } from "node:readline"
import { connectClient } from "countersign/testing"
import { expect, it, onTestFinished } from "vitest"
import { browserOn } from "../../packages/library/test/browser.ts"
import { documentOf, httpServer, sendJson, writeFiles } from "../../packages/openapi/test/support.ts"

const ROUTERS = ["node", "express", "hono", "effect"].map((router) => `routers/${router}.js`)

/** Loads each example in turn, and prints the port that it listens on. */
const LAUNCHER = `
const { prototype } = (await import("node:net")).Server
const { listen } = prototype
prototype.listen = function (...args) {
  return listen.apply(this, args).once("listening", () => console.log(this.address().port))
}
for (const example of process.argv.slice(1)) await import(example)`

/** Runs examples on the built package, and gives each one's origin. Loading that is slow, so they share a process. */
async function started(examples: Array<string>, env: Record<string, string>): Promise<Map<string, string>> {
  const urls = examples.map((example) => new URL(`../${example}`, import.meta.url).href)
  const child = spawn(process.execPath, ["--input-type=module", "--eval", LAUNCHER, ...urls], {
    env: { ...env, PORT: "0" },
    stdio: ["ignore", "pipe", "inherit"],
  })
  onTestFinished(() => void child.kill())
  const origins = new Map<string, string>()
  for await (const port of createInterface(child.stdout)) {
    origins.set(examples[origins.size] ?? "", `http://127.0.0.1:${port}`)
    if (origins.size === examples.length) return origins
  }
  throw new Error(`${examples[origins.size]} ended before it listened.`)
}

it("mounts beside the routes of each router", async () => {
  const api = await httpServer((response) => sendJson(response, { ok: true }))
  const origins = await started(ROUTERS, {
    OPENAPI: writeFiles({ "api.json": documentOf({ "DELETE /t": {} }) }),
    BASE_URL: api.url,
  })
  for (const [router, origin] of origins) {
    const asked = await connectClient(`${origin}/mcp`, { token: "key-2026", answer: "accept" })
    expect((await asked.call("op")).structured, router).toMatchObject({ ok: true })

    // A stateless server cannot put a question to a 2025 client, so its person decides on the page.
    const { call, close } = await connectClient(`${origin}/mcp`, { era: "2025", token: "key-2025" })
    const { approval_url, confirmation_token } = (await call("op")).structured
    const { visit, decide } = browserOn()
    await visit(approval_url as string, { key: "key-2025" })
    await decide(approval_url as string, "approve")
    expect((await call("op", { confirmation_token })).structured, router).toMatchObject({ ok: true })
    await Promise.all([asked.close(), close()])
    expect(
      api.seen.splice(0).map(({ headers }) => headers.authorization),
      router,
    ).toEqual(["Bearer key-2026", "Bearer key-2025"])
    expect(await (await fetch(origin)).text(), router).toBe("The rest of the application")
  }
})

it("hands over the metadata and approval pages in each router", async () => {
  const origins = await started(ROUTERS, {
    OPENAPI: writeFiles({ "api.json": documentOf({ "DELETE /t": {} }) }),
    BASE_URL: "https://api.example",
    ISSUER: "https://id.example",
    RESOURCE: "https://mcp.example/mcp",
    SERVICE_KEY: "key",
  })
  for (const [router, origin] of origins) {
    const textAt = async (path: string) => (await fetch(origin + path)).text()
    expect(JSON.parse(await textAt("/.well-known/oauth-protected-resource/mcp")).resource, router).toBe(
      "https://mcp.example/mcp",
    )
    expect(await textAt(`/mcp/approvals/${"0".repeat(32)}`), router).toContain("Countersign")
  }
})

it("serves a use case as a deployment of its own", async () => {
  const origins = await started(["useCase.js"], { API_KEY: "the-key" })
  const url = `${origins.get("useCase.js")}/mcp`
  await expect(connectClient(url, { token: "another" })).rejects.toThrow()
  const { call, questions, close } = await connectClient(url, { token: "the-key", answer: "accept" })
  expect((await call("delete_note", { id: "welcome" })).structured).toEqual({ deleted: true })
  expect((await call("delete_note", { id: "welcome" })).text).toBe("You have no such note.")
  expect(questions).toHaveLength(2)
  await close()
})
