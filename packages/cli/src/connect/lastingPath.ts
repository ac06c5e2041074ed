import { existsSync, realpathSync } from "node:fs"
import { basename, delimiter, isAbsolute, join } from "node:path"

/** The links that installers keep to their current version, and move at an upgrade. */
const LINKS: ReadonlyArray<readonly [RegExp, string]> = [
  [/Cellar\/([^/]+)\/[^/]+/, "opt/$1"], // Homebrew
  [/node-versions\/[^/]+\/installation/, "aliases/default"], // fnm
  [/(installs\/node\/\d+)\.[^/]+/, "$1"], // mise
  [/(?<=[\\/](snap[\\/]node|apps[\\/]nodejs[^\\/]*)[\\/])[^\\/]+/, "current"], // Snap and Scoop
  [/\.pnpm\/[^/]+\/node_modules\//, ""], // pnpm
]

/** Whether a path has a version in it, or lies in a folder of one shell or of npx's cache. */
export const mayVanish = (path: string): boolean =>
  /\d+\.\d+\.\d+|\/snap\/node\/\d|fnm_multishells|[\\/]_npx[\\/]/.test(path)

/**
 * A path to the same file that outlives an upgrade, if there is one. A version manager's shim is none: it picks
 * a version by the folder that it is started in, and that may be too old.
 */
export function lastingPath(file: string, { PATH = "" }: NodeJS.ProcessEnv): string {
  if (!mayVanish(file)) return file
  const candidates = [
    ...LINKS.map(([versioned, link]) => file.replace(versioned, link)),
    ...PATH.split(delimiter).map((folder) => join(folder, basename(file))),
  ]
  const isSame = (path: string) => existsSync(path) && realpathSync(path) === realpathSync(file)
  return candidates.find((path) => isAbsolute(path) && !mayVanish(path) && isSame(path)) ?? file
}
