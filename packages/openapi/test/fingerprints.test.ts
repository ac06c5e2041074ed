import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { readFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { pathToFileURL } from "node:url"
import { expect, it, onTestFinished, vi } from "vitest"
import { makeFingerprints } from "../src/source/Fingerprints.ts"

it.each([
  ["an old file is not read again until it is touched", 60_000, 1],
  ["a new file is judged by its bytes", 0, 2],
])("%s", async (_name, ageMs, readsWhileUntouched) => {
  const folder = mkdtempSync(join(tmpdir(), "fingerprints-"))
  const url = pathToFileURL(join(folder, "api.json"))
  writeFileSync(url, "one")
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + ageMs)
  onTestFinished(() => {
    clock.mockRestore()
    rmSync(folder, { recursive: true })
  })
  const read = vi.fn(async (at: URL) => ({ url: at, bytes: await readFile(at) }))
  const fingerprints = makeFingerprints()
  await fingerprints.noting(read)(url)
  expect(await fingerprints.changed(read)).toBeUndefined()
  expect(read).toHaveBeenCalledTimes(readsWhileUntouched)

  // The file system's clock must move on.
  await setTimeout(30)
  writeFileSync(url, "two")
  expect(await fingerprints.changed(read)).toBeDefined()
})
