import { readdirSync } from "node:fs"
import { defineConfig } from "vitest/config"

const project = (name: string) => ({
  // Many tests start real processes, which a busy machine slows down.
  test: { name, root: `packages/${name}`, testTimeout: 30_000, hookTimeout: 60_000 },
})

export default defineConfig({ test: { projects: readdirSync("packages").map(project) } })
