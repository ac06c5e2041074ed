import { readdirSync } from "node:fs"
import { defineConfig } from "vitest/config"

// Vitest prints failures with `Map.groupBy`, which Node 20 lacks.
if (typeof Map.groupBy !== "function")
  Map.groupBy = (items, keyOf) => {
    const groups = new Map()
    for (const [index, item] of [...items].entries()) {
      const key = keyOf(item, index)
      groups.set(key, [...(groups.get(key) ?? []), item])
    }
    return groups
  }

const project = (name: string) => ({
  // Many tests start real processes, which a busy machine slows down.
  test: { name, root: `packages/${name}`, testTimeout: 30_000, hookTimeout: 60_000 },
})

export default defineConfig({ test: { projects: readdirSync("packages").map(project) } })
