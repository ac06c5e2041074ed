// Builds the command as one self-contained bundle, and the library with its declarations.
import { execSync } from "node:child_process"
import fs from "node:fs"
import path from "node:path"
import { build } from "rolldown"

const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"))
const isDependency = (id) =>
  Object.keys(manifest.dependencies).some((name) => id === name || id.startsWith(`${name}/`))

const shared = {
  platform: "node",
  resolve: { mainFields: ["module", "main"] },
  // Our modules do nothing when they are imported, so an entry point loads only what it uses of a package.
  treeshake: { moduleSideEffects: (id) => !/[/\\]packages[/\\][\w-]+[/\\]src[/\\]/.test(id) || undefined },
}

/** Only the demo loads PGlite, which finds its WebAssembly files beside its own modules. */
const buildCommand = () =>
  build({
    ...shared,
    external: /^@electric-sql\/pglite/,
    input: { main: "packages/cli/src/main.ts" },
    output: { dir: "dist/cli", minify: true },
  })

/** One build for all entry points, so that they share one copy of core. */
function buildLibrary() {
  const names = Object.values(manifest.exports).flatMap(
    (entry) => /(\w+)\.js$/.exec(entry.default ?? "")?.[1] ?? [],
  )
  const input = Object.fromEntries(names.map((name) => [name, `packages/${name}/src/index.ts`]))
  return build({ ...shared, input, external: isDependency, output: { dir: "dist/lib" } })
}

/** The workspace packages are not published, so their names become relative paths in the declarations. */
function buildTypes() {
  execSync("tsc --project tsconfig.build.json", { stdio: "inherit" })
  for (const name of fs
    .readdirSync("dist/types", { recursive: true })
    .filter((file) => file.endsWith(".d.ts"))) {
    const file = path.join("dist/types", name)
    const up = "../".repeat(name.split(path.sep).length - 1)
    fs.writeFileSync(
      file,
      fs.readFileSync(file, "utf8").replace(/"@countersign\/([\w-]+)"/g, `"${up}$1/src/index.js"`),
    )
  }
}

fs.rmSync("dist", { recursive: true, force: true })
await Promise.all([buildCommand(), buildLibrary()])
buildTypes()
