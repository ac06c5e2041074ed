// This folder is CommonJS: Node starts that sooner than a module, and can give it bytecode that was compiled before.
const { existsSync, readFileSync } = require("node:fs")
const Module = require("node:module")
const path = require("node:path")
const { Script } = require("node:vm")

const main = path.join(__dirname, "../../../dist/cli/main.cjs")

/** The build leaves here the bytecode of a server's start, for the Node that ran the build. */
const bytecode = `${main}.${process.version}-${process.arch}.bytecode`

/** Runs the command. `forBytecode` is for the build, which saves what the script has compiled by the end. */
function load(forBytecode = false) {
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined
  if (!cachedData && !forBytecode) {
    Module.enableCompileCache?.() // Absent on Node 20.
    return require(main)
  }
  const script = new Script(Module.wrap(readFileSync(main, "utf8")), { filename: main, cachedData })
  // The bundle's other chunks require this one, and must get the copy that is running.
  const module = (require.cache[main] = Object.assign(new Module(main), { filename: main, loaded: true }))
  script.runInThisContext()(module.exports, Module.createRequire(main), module, main, path.dirname(main))
  return script
}

module.exports = { bytecode, load }
