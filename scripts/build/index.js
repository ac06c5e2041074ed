import { rmSync } from "node:fs"
import { buildCommand } from "./command.js"
import { buildLibrary } from "./library.js"
import { buildSandbox } from "./sandbox.js"

rmSync("dist", { recursive: true, force: true })
await Promise.all([buildCommand(), buildLibrary(), buildSandbox()])
