import { readdirSync } from "node:fs"
import { availableParallelism } from "node:os"
import { basename } from "node:path"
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

const project = (root: string) => ({
  // Many tests start real processes, which a busy machine slows down.
  // Loading Effect anew for each file would take a third of the run, so a worker keeps its modules.
  test: { name: basename(root), root, isolate: false, testTimeout: 30_000, hookTimeout: 60_000 },
})

const roots = [...readdirSync("packages").map((name) => `packages/${name}`), "examples"]

// Tests mostly wait for other processes, so even two cores can keep three workers busy.
const maxWorkers = Math.max(3, availableParallelism() - 1)

export default defineConfig({
  test: { projects: roots.map(project), maxWorkers, globalSetup: "scripts/testScratch.ts" },
})
