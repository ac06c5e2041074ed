import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { TestProject } from "vitest/node"

declare module "vitest" {
  interface ProvidedContext {
    scratch: string
  }
}

/** Gives the tests a folder that is removed after them, so that none writes to the user's own ledger. */
export default function setup(project: TestProject): () => void {
  const scratch = mkdtempSync(join(tmpdir(), "countersign-tests-"))
  project.provide("scratch", scratch)
  return () => rmSync(scratch, { recursive: true, force: true })
}
