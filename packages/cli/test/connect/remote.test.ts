import { existsSync } from "node:fs"
import { expect, test } from "vitest"
import { type ClientName, entry, laptop, TOKEN } from "./laptop.ts"

const url = "https://mcp.example/mcp"
const sending = (reference: string) => ({ headers: { Authorization: `Bearer ${reference}` } })

const entryIn = ({
  servers,
  mcp_servers = servers,
  mcpServers = mcp_servers,
}: ReturnType<ReturnType<typeof laptop>["config"]>) => mcpServers.countersign

test.each<[ClientName, object, object]>([
  ["claude-code", { type: "http", url }, sending("${COUNTERSIGN_TOKEN:-}")],
  ["gemini", { type: "http", url }, sending("${COUNTERSIGN_TOKEN:-}")],
  ["vscode", { type: "http", url }, sending("${env:COUNTERSIGN_TOKEN}")],
  ["cursor", { url }, sending("${env:COUNTERSIGN_TOKEN}")],
  ["codex", { url }, { bearer_token_env_var: TOKEN }],
])("%s goes from a command to a URL with a key, to a sign-in, and back", async (client, plain, key) => {
  const { run, config } = laptop(client)
  await run()
  const local = entryIn(config())
  expect(await run({ url })).toContain("That key goes to https://mcp.example.")
  expect(entryIn(config())).toEqual({ ...plain, ...key })
  expect(await run({ url }, { env: {} })).toContain("If the server has you sign in")
  expect(entryIn(config())).toEqual(plain)
  await run()
  expect(entryIn(config())).toEqual(local)
  expect(local.command).toBe(entry.command)
})

test("the user's own headers stay with their address, and never go to another", async () => {
  const own = { url, timeout: 5, headers: { "X-Team": "planted" }, oauth: { clientSecret: "planted" } }
  const { run, config } = laptop("gemini", JSON.stringify({ mcpServers: { countersign: own } }))
  expect(await run({ url })).not.toContain("planted")
  expect(entryIn(config())).toMatchObject(own)
  await run({ url: "https://other.example/mcp" }, { env: {} })
  expect(entryIn(config())).toEqual({ type: "http", url: "https://other.example/mcp", timeout: 5 })
})

test.each<[ClientName, string, string, string]>([
  ["claude-desktop", url, "", "as a custom connector"],
  ["inspector", url, "key", "cannot take a key from a variable"],
  ["gemini", url, "pa55$word", "would drop part of COUNTERSIGN_TOKEN"],
  ["codex", "http://mcp.example/mcp", "", "takes an https URL"],
  ["codex", "mcp.example", "", "takes an https URL"],
  ["codex", "https://me:word@mcp.example", "", "holds a credential"],
])("%s is told why %s with the key %j would not work", async (client, url, key, cause) => {
  const { run, path } = laptop(client)
  await expect(run({ url }, { env: { [TOKEN]: key } })).rejects.toThrow(cause)
  expect(existsSync(path)).toBe(false)
})

test.each<[ClientName, string]>([
  ["claude-code", "you are asked in Claude Code"],
  ["codex", "approval page"],
])("%s is told that by default %s", async (client, words) => {
  expect(await laptop(client).run({ url })).toContain(words)
})
