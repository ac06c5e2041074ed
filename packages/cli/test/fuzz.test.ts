import { execFile } from "node:child_process"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { expect, it } from "vitest"

const at = (path: string) => fileURLToPath(new URL(`../../../${path}`, import.meta.url))

it.runIf(process.env.TEST_FUZZ)(
  "survives a short fuzz run, and answers another caller throughout",
  { timeout: 300_000 },
  async () => {
    const args = [at("bench/fuzz/main.js"), "--short", "--corpus", at("examples/shop.json")]
    const { stdout } = await promisify(execFile)(process.execPath, args).catch(
      (failed: { stdout: string }) => failed,
    )
    expect(stdout).toMatch(/^0 problems/m)
    for (const generator of [
      "hard-schemas",
      "floods",
      "places",
      "crowds",
      "select",
      "scripts",
      "pages",
      "answers",
      "writes",
      "plans",
    ])
      expect(stdout).toContain(generator)
  },
)
