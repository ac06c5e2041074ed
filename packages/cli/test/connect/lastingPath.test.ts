import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { lastingPath } from "../../src/connect/lastingPath.ts"
import { scratchFolder } from "../credentials/scratch.ts"
import { laptop } from "./laptop.ts"

/** Installs a file in `folder`, links to that folder, and gives the folder that is then chosen. */
function chosen(folder: string, link: string, target = folder): string {
  const root = scratchFolder()
  for (const one of [folder, target]) {
    mkdirSync(join(root, one, "bin"), { recursive: true })
    writeFileSync(join(root, one, "bin/node"), "")
  }
  mkdirSync(dirname(join(root, link)), { recursive: true })
  symlinkSync(join(root, target), join(root, link))
  const PATH = ["profile", "fnm_multishells/7"].map((one) => join(root, one, "bin")).join(":")
  return lastingPath(join(root, folder, "bin/node"), { PATH }).slice(root.length + 1, -"/bin/node".length)
}

test.each([
  ["homebrew/Cellar/node/24.1.0_1", "homebrew/opt/node"],
  ["local/Cellar/node@20/20.20.2", "local/opt/node@20"],
  ["fnm/node-versions/v24.1.0/installation", "fnm/aliases/default"],
  ["mise/installs/node/24.1.0", "mise/installs/node/24"],
  ["snap/node/10245", "snap/node/current"],
  ["scoop/apps/nodejs-lts/24.1.0", "scoop/apps/nodejs-lts/current"],
  ["node_modules/.pnpm/countersign@0.1.0/node_modules/countersign", "node_modules/countersign"],
  ["nix/store/abc-nodejs-24.1.0", "profile"],
])("%s is named as %s", (folder, link) => {
  expect(chosen(folder, link)).toBe(link)
})

test.each([
  ["fnm/node-versions/v24.1.0/installation", "fnm/aliases/default", "fnm/node-versions/v18.0.0/installation"],
  ["fnm/node-versions/v24.1.0/installation", "fnm_multishells/7", undefined],
  ["usr", "profile", undefined],
])("%s is not named as %s", (folder, link, target) => {
  expect(chosen(folder, link, target)).toBe(folder)
})

test("a path that may not last is pointed out", async () => {
  const command = "/home/me/.nvm/versions/node/v24.1.0/bin/node"
  expect(await laptop("codex").run({ command })).toContain(`may remove ${command}. Run connect again`)
  expect(await laptop("codex").run()).not.toContain("may remove")
})
