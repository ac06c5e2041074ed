// The servers that are compared, and how one is started and measured. It reads /proc, so it needs Linux.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { connect, createServer } from "node:net"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"

export const TOKEN = "caller-0"
/** The unit of CPU time in /proc. */
const TICK_MS = 10

export const fileAt = (path) => fileURLToPath(new URL(path, import.meta.url))
const flat = (id) => ({ id, view: "full" })
const ifPort = (port, ...flags) => (port ? [...flags, String(port)] : [])

export const OURS = {
  name: "countersign",
  argumentsFor: (id) => ({ path: { id }, query: { view: "full" } }),
  command: ({ document, baseUrl, port, flags = [] }) => [
    fileAt("../../packages/cli/bin/countersign.js"),
    ...`serve --base-url ${baseUrl} --openapi`.split(" "),
    document,
    ...flags,
    ...ifPort(port, "--http", "--port"),
  ],
}

/** Over HTTP it keeps sessions, and sends one fixed credential. It has no structured content, and no 2026 revision. */
export const IVOTOBY = {
  name: "ivotoby",
  isLegacy: true,
  argumentsFor: flat,
  command: ({ document, baseUrl, port }) => [
    fileAt("node_modules/@ivotoby/openapi-mcp-server/bin/mcp-server.js"),
    ...`--api-base-url ${baseUrl} --verbose false --openapi-spec`.split(" "),
    document,
    "--headers",
    `Authorization:Bearer ${TOKEN}`,
    ...ifPort(port, "--transport", "http", "--host", "127.0.0.1", "--port"),
  ],
}

export const SDK = {
  name: "SDK",
  argumentsFor: flat,
  command: ({ baseUrl, port }) => [fileAt("sdkServer.js"), baseUrl, ...ifPort(port)],
}

const running = new Set()
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")))

export function start(contender, setup) {
  // Over HTTP the credential comes with each request.
  const token = !setup.port && { COUNTERSIGN_TOKEN: TOKEN, API_TOKEN: TOKEN }
  const env = { ...token, XDG_CACHE_HOME: setup.cache, XDG_STATE_HOME: setup.cache }
  const child = spawn(process.execPath, contender.command(setup), { env })
  running.add(child)
  let errors = ""
  child.stderr.on("data", (chunk) => (errors = `${errors}${chunk}`.slice(-400)))
  child.stdin.on("error", () => {})
  const ended = once(child, "close").then(
    () => (running.delete(child), new Error(`${contender.name} ended. ${errors}`)),
  )
  return {
    child,
    ended,
    /** The CPU time of all its threads so far, and its peak memory. */
    usage() {
      const [stat, status] = ["stat", "status"].map((file) =>
        readFileSync(`/proc/${child.pid}/${file}`, "utf8"),
      )
      const [user, system] = stat
        .slice(stat.lastIndexOf(")") + 2)
        .split(" ")
        .slice(11)
        .map(Number)
      return { cpuMs: (user + system) * TICK_MS, peakMb: Number(/VmHWM:\s+(\d+)/.exec(status)[1]) / 1024 }
    },
    stop: () => (child.kill("SIGKILL"), ended),
  }
}

async function freePort() {
  const probe = createServer()
  await once(probe.listen(0, "127.0.0.1"), "listening")
  const { port } = probe.address()
  await once(probe.close(), "close")
  return port
}

export async function startListening(contender, setup) {
  const port = await freePort()
  const server = start(contender, { ...setup, port })
  server.child.stdout.resume()
  for (;;) {
    const socket = connect(port, "127.0.0.1")
    if (await once(socket, "connect").catch(() => false)) return (socket.destroy(), { ...server, port })
    const failure = await Promise.race([server.ended, sleep(50)])
    if (failure) throw failure
  }
}
