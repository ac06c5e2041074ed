import { spawn } from "node:child_process"
import { createServer } from "node:http"
import { fileURLToPath } from "node:url"
import { connectClient } from "countersign/testing"
import { expect, it, onTestFinished, vi } from "vitest"
import { browserOn } from "../../packages/library/test/browser.ts"
import {
  documentOf,
  httpServer,
  listening,
  sendJson,
  writeFiles,
} from "../../packages/openapi/test/support.ts"

/** Runs an example as a user would, and gives its origin once it listens. */
async function started(script: string, env: Record<string, string>): Promise<string> {
  const probe = createServer()
  const port = await listening(probe)
  probe.close()
  const child = spawn(process.execPath, [fileURLToPath(new URL(`../${script}`, import.meta.url))], {
    env: { ...env, PORT: String(port) },
    stdio: "inherit",
  })
  onTestFinished(() => void child.kill())
  await vi.waitFor(() => fetch(`http://127.0.0.1:${port}`), { timeout: 25_000, interval: 100 })
  return `http://127.0.0.1:${port}`
}

it.each(["node", "express", "hono", "effect"])("mounts beside the routes of %s", async (router) => {
  const api = await httpServer((response) => sendJson(response, { ok: true }))
  const origin = await started(`routers/${router}.js`, {
    OPENAPI: writeFiles({ "api.json": documentOf({ "DELETE /t": {} }) }),
    BASE_URL: api.url,
  })
  const asked = await connectClient(`${origin}/mcp`, { token: "key-2026", answer: "accept" })
  expect((await asked.call("op")).structured).toMatchObject({ ok: true })

  // A stateless server cannot put a question to a 2025 client, so its person decides on the page.
  const { call, close } = await connectClient(`${origin}/mcp`, { era: "2025", token: "key-2025" })
  const { approval_url, confirmation_token } = (await call("op")).structured
  const { visit, decide } = browserOn()
  await visit(approval_url as string, { key: "key-2025" })
  await decide(approval_url as string, "approve")
  expect((await call("op", { confirmation_token })).structured).toMatchObject({ ok: true })
  await Promise.all([asked.close(), close()])
  expect(api.seen.map(({ headers }) => headers.authorization)).toEqual(["Bearer key-2026", "Bearer key-2025"])
  expect(await (await fetch(origin)).text()).toBe("The rest of the application")
})

it.each(["node", "express", "hono", "effect"])(
  "hands over the metadata and approval pages in %s",
  async (router) => {
    const origin = await started(`routers/${router}.js`, {
      OPENAPI: writeFiles({ "api.json": documentOf({ "DELETE /t": {} }) }),
      BASE_URL: "https://api.example",
      ISSUER: "https://id.example",
      RESOURCE: "https://mcp.example/mcp",
      SERVICE_KEY: "key",
    })
    const textAt = async (path: string) => (await fetch(origin + path)).text()
    expect(JSON.parse(await textAt("/.well-known/oauth-protected-resource/mcp")).resource).toBe(
      "https://mcp.example/mcp",
    )
    expect(await textAt(`/mcp/approvals/${"0".repeat(32)}`)).toContain("Countersign")
  },
)

it("serves a use case as a deployment of its own", async () => {
  const url = `${await started("useCase.js", { API_KEY: "the-key" })}/mcp`
  await expect(connectClient(url, { token: "another" })).rejects.toThrow()
  const { call, questions, close } = await connectClient(url, { token: "the-key", answer: "accept" })
  expect((await call("delete_note", { id: "welcome" })).structured).toEqual({ deleted: true })
  expect((await call("delete_note", { id: "welcome" })).text).toBe("You have no such note.")
  expect(questions).toHaveLength(2)
  await close()
})
