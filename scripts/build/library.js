import { execSync } from "node:child_process"
import fs from "node:fs"
import path from "node:path"
import { build } from "rolldown"
import { WORKERS } from "./workers.js"

const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"))

const isDependency = (id) =>
  Object.keys(manifest.dependencies).some((name) => id === name || id.startsWith(`${name}/`))

/** The workspace packages are not published, so their names become relative paths in the declarations. */
function buildTypes() {
  execSync("tsc --project tsconfig.build.json", { stdio: "inherit" })
  const declarations = fs
    .readdirSync("dist/types", { recursive: true })
    .filter((file) => file.endsWith(".d.ts"))
  for (const name of declarations) {
    const file = path.join("dist/types", name)
    const up = "../".repeat(name.split(path.sep).length - 1)
    fs.writeFileSync(
      file,
      fs.readFileSync(file, "utf8").replace(/"@countersign\/([\w-]+)"/g, `"${up}$1/src/index.js"`),
    )
  }
}

/** One build for all entry points, so that they share one copy of core. The package's dependencies stay outside. */
export async function buildLibrary() {
  const names = Object.values(manifest.exports).map((entry) => path.basename(entry.default, ".js"))
  const input = Object.fromEntries(names.map((name) => [name, `packages/${name}/src/index.ts`]))
  await build({
    input: { ...input, ...WORKERS },
    platform: "node",
    external: isDependency,
    // As for the command.
    checks: { eval: false },
    output: { dir: "dist/lib", keepNames: true },
  })
  buildTypes()
}
