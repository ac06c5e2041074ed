// Each interface opens `{ call, usage, stop }` for a setup. A call gives `{ text, isError, token }`.
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { request } from "node:http"
import { dirname } from "node:path"
import { createInterface } from "node:readline"
import { text } from "node:stream/consumers"
import { fileURLToPath } from "node:url"
import { API_KEY, RESOURCE } from "./api.js"
import { RULES } from "./document.js"
import { startMeasured } from "./Measured.js"

export const COMMAND = fileURLToPath(new URL("../packages/cli/bin/countersign.js", import.meta.url))
const APPLICATION = fileURLToPath(new URL("application.js", import.meta.url))
const PROTOCOL = "2025-11-25"
const CLIENT = { id: "bench", secret: "bench-secret" }
const SEAL_KEY = randomBytes(32).toString("base64")

const message = (id, method, params) => JSON.stringify({ jsonrpc: "2.0", id, method, params })

function answerOf({ result, error }) {
  if (!result) throw new Error(`The call failed: ${JSON.stringify(error)}`)
  const { content, isError = false, structuredContent } = result
  return { text: content[0].text, isError, token: structuredContent?.confirmation_token }
}

function startCommand(args, { openapi, baseUrl, databaseUrl }, env) {
  const config = `${openapi}.settings.json`
  writeFileSync(config, JSON.stringify({ openapi, "base-url": baseUrl, confirm: "token", rules: RULES }))
  const ledger = databaseUrl && { COUNTERSIGN_DATABASE_URL: databaseUrl, COUNTERSIGN_SEAL_KEYS: SEAL_KEY }
  const cache = { XDG_CACHE_HOME: dirname(openapi), XDG_STATE_HOME: dirname(openapi) }
  return startMeasured([COMMAND, ...args, "--config", config], { ...env, ...ledger, ...cache })
}

async function stdio(setup) {
  const server = startCommand(["serve"], setup, { COUNTERSIGN_TOKEN: API_KEY })
  const waiting = new Map()
  let lastId = 0
  createInterface(server.child.stdout).on("line", (line) => {
    const answer = JSON.parse(line)
    waiting.get(answer.id)?.(answer)
    waiting.delete(answer.id)
  })
  function ask(method, params) {
    server.child.stdin.write(`${message(++lastId, method, params)}\n`)
    return server.whileAlive(new Promise((resolve) => waiting.set(lastId, resolve)))
  }
  const clientInfo = { name: "bench", version: "1" }
  await ask("initialize", { protocolVersion: PROTOCOL, capabilities: {}, clientInfo })
  server.child.stdin.write(`${message(undefined, "notifications/initialized")}\n`)
  return {
    ...server,
    call: async (name, args) =>
      answerOf(await ask("tools/call", { name, arguments: args, _meta: { progressToken: 1 } })),
  }
}

export function listeningUrl(server) {
  const listening = new Promise((resolve) => {
    const look = (chunk) => {
      const found = /Listening on (http:[^\s"]+)/.exec(chunk)
      if (found) resolve(found[1])
    }
    server.child.stdout.on("data", look)
    server.child.stderr.on("data", look)
  })
  return server.whileAlive(listening)
}

async function overHttp(server) {
  const url = await listeningUrl(server)
  async function call(name, args, bearer = API_KEY) {
    const headers = {
      authorization: `Bearer ${bearer}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": PROTOCOL,
    }
    const sent = request(url, { method: "POST", headers }).end(
      message(1, "tools/call", { name, arguments: args, _meta: { progressToken: 1 } }),
    )
    const [response] = await once(sent, "response")
    const answer = await text(response)
    // A long call answers with a stream, whose last event is the result.
    const isStream = response.headers["content-type"]?.includes("event-stream")
    return answerOf(
      JSON.parse(isStream ? answer.slice(answer.lastIndexOf("\ndata:") + "\ndata:".length) : answer),
    )
  }
  return { ...server, call }
}

function http(setup) {
  const oauth = setup.issuer ? ["--issuer", setup.issuer, "--resource", RESOURCE] : []
  const client = setup.issuer && {
    COUNTERSIGN_EXCHANGE_CLIENT_ID: CLIENT.id,
    COUNTERSIGN_EXCHANGE_CLIENT_SECRET: CLIENT.secret,
  }
  return overHttp(startCommand(["serve", "--http", "--port", "0", ...oauth], setup, client))
}

function library(setup) {
  const options = { ...setup, rules: RULES, resource: RESOURCE, client: CLIENT, sealKey: SEAL_KEY }
  return overHttp(startMeasured([APPLICATION, JSON.stringify(options)]))
}

/** Every call is a process of its own, so its figures include start-up. */
function cli(setup) {
  let used = { cpuMs: 0, peakMb: 0 }
  async function call(name, args) {
    const file = `${setup.openapi}.arguments.json`
    writeFileSync(file, JSON.stringify(args))
    const run = startCommand(["call", name, "--args", `@${file}`, "--yes"], setup, {
      COUNTERSIGN_TOKEN: API_KEY,
    })
    const [printed, [code]] = await Promise.all([text(run.child.stdout), run.closed])
    const { cpuMs, peakMb } = await run.usage()
    used = { cpuMs: used.cpuMs + cpuMs, peakMb }
    return { text: printed || run.errors(), isError: code !== 0 }
  }
  return { call, usage: () => used, stop() {} }
}

export const INTERFACES = { stdio, http, library, cli }
