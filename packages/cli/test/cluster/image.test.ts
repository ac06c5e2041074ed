import { execFileSync } from "node:child_process"
import { cpSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { inProject, scratch } from "./support.ts"

it("the files that the image copies can open the local ledger", () => {
  const app = scratch()
  const copies = readFileSync(inProject("Dockerfile"), "utf8").matchAll(
    /^COPY --from=build \/source\/(\S+) (\S+)$/gm,
  )
  for (const [, from = "", to = ""] of copies) cpSync(inProject(from), join(app, to), { recursive: true })
  const listed = execFileSync(
    process.execPath,
    ["packages/cli/bin/countersign.js", "ledger", "list", "--json"],
    {
      cwd: app,
      env: { XDG_STATE_HOME: app },
    },
  )
  expect(JSON.parse(listed.toString())).toEqual([])
})
