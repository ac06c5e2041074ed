import { spawnSync } from "node:child_process"
import { resolve } from "node:path"
import { build } from "rolldown"
import { WORKERS } from "./workers.js"

const LOADER = resolve("packages/cli/bin/load.js")

const HANDSHAKE = [
  {
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "build", version: "1" } },
  },
  { method: "notifications/initialized" },
  { id: 2, method: "tools/list" },
  // It is refused for its arguments, so nothing is sent, but it takes the way of every first call.
  { id: 3, method: "tools/call", params: { name: "get_order", arguments: { unknown: true } } },
]

/** Starts a server once, and keeps the bytecode of all that ran, which later starts then need not compile. */
function saveBytecode() {
  const warmUp = `
    const { bytecode, load } = require(${JSON.stringify(LOADER)})
    process.argv.splice(1, Infinity, "countersign", "serve", "--openapi", "examples/shop.json", "--tools", "all")
    const script = load(true)
    process.on("exit", () => require("node:fs").writeFileSync(bytecode, script.createCachedData()))`
  const input = HANDSHAKE.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join("")
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=commonjs", "--eval", warmUp], {
    input,
    env: {},
  })
  if (status !== 0) throw new Error(`The built command does not start: ${String(stderr)}`)
}

/** `oidc-provider` tells its kinds of thing by the names of their classes. */
const keepNames = { class: true, function: false }

const bundle = (input) =>
  build({
    input,
    platform: "node",
    // A dependency of Koa's has an `eval` in a function that nothing calls.
    checks: { eval: false },
    resolve: {
      mainFields: ["module", "main"],
      alias: { "@modelcontextprotocol/server/_shims": resolve("scripts/build/sdkShims.js") },
    },
    transform: { define: { "import.meta.env": "undefined" } },
    // These two find their WebAssembly and their native code beside their own modules.
    external: /^(@electric-sql\/pglite|libsql$)/,
    output: {
      dir: "dist/cli",
      format: "cjs",
      entryFileNames: "[name].cjs",
      chunkFileNames: "[name]-[hash].cjs",
      strict: true,
      // V8 keeps the source in memory, at two bytes a character if even one is beyond Latin-1.
      minify: { compress: { keepNames }, mangle: { keepNames }, codegen: { asciiOnly: true } },
    },
  })

/** One self-contained bundle, whose first chunk holds all that a server needs to start and nothing else. */
export async function buildCommand() {
  // Built apart, since code that they shared with the command would leave its first chunk.
  await Promise.all([bundle({ main: "packages/cli/src/main.ts" }), bundle(WORKERS)])
  saveBytecode()
}
