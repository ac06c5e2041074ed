import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { filesOptions } from "../src/settings/filesOptions.ts"
import { loadSettings } from "../src/settings/load.ts"

it("shares the folder that a settings file names, without that file or any API's token", async () => {
  const folder = mkdtempSync(join(tmpdir(), "files-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const config = join(folder, "ours.yaml")
  writeFileSync(config, "files: .\napis: {shop: {openapi: shop.yaml, token-file: token}}")
  expect(filesOptions(await loadSettings({ config }, folder), { XDG_STATE_HOME: folder })).toEqual({
    files: folder,
    privateFiles: expect.arrayContaining([config, join(folder, "token"), join(folder, "countersign")]),
  })
  expect(() => filesOptions({ files: config }, {})).toThrow("--files must name a folder")
})
