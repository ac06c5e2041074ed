import { availableParallelism } from "node:os"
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

export default defineConfig({
  test: {
    include: ["packages/*/test/**/*.test.ts", "examples/test/**/*.test.ts"],
    globalSetup: "scripts/testScratch.ts",
    // Loading Effect anew for each file or package would take much of the run, so a worker keeps its modules.
    isolate: false,
    // Tests mostly wait for other processes, so even two cores can keep three workers busy.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    // Many tests start real processes, which a busy machine slows down.
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
})
