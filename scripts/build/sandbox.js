import { copyFileSync } from "node:fs"
import { createRequire } from "node:module"
import { build } from "rolldown"

/** The thread that runs scripts, with the VM's WebAssembly beside it. The command and the library share it. */
export async function buildSandbox() {
  await build({
    input: "packages/scripts/src/sandbox/scriptWorker.ts",
    platform: "node",
    resolve: { mainFields: ["module", "main"] },
    output: { dir: "dist/sandbox", minify: true },
  })
  const wasm = createRequire(import.meta.url).resolve("quickjs-wasi/quickjs.wasm")
  copyFileSync(wasm, "dist/sandbox/quickjs.wasm")
}
