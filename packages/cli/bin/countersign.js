#!/usr/bin/env node
import module from "node:module"

module.enableCompileCache?.() // Absent on Node 20.
await import("../../../dist/cli/main.js")
