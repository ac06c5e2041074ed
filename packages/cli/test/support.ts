import { execFile } from "node:child_process"
import { randomUUID } from "node:crypto"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { type ClientOptions, connectClient } from "@countersign/testing"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { inject, onTestFinished } from "vitest"

export const BIN = fileURLToPath(new URL("../bin/countersign.js", import.meta.url))

/** A folder for a local ledger, which is made only if one is opened, and goes when the tests end. */
export const stateHome = (): string => join(inject("scratch"), randomUUID())

/** Only what a test gives, so that none of the machine's own settings reach the command. */
export const environment = (more: Record<string, string> = {}) => ({
  PATH: process.env.PATH ?? "",
  XDG_CONFIG_HOME: "/nonexistent",
  XDG_STATE_HOME: stateHome(),
  ...more,
})

export interface Ran {
  readonly status: number | string
  readonly stdout: string
  readonly stderr: string
}

/** Runs the built command to its end. */
export const countersign = (args: Array<string>, { env = {}, cwd = "/", input = "" } = {}): Promise<Ran> =>
  new Promise((resolve) => {
    execFile(
      process.execPath,
      [BIN, ...args],
      { env: environment(env), cwd, maxBuffer: 1e8 },
      (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }),
    )
      .stdin?.on("error", () => {})
      .end(input)
  })

export const serveCommand = (args: Array<string>, env = {}) => ({
  command: process.execPath,
  args: [BIN, "serve", ...args],
  env: environment(env),
  stderr: "ignore" as const,
})

/** The official client, on `countersign serve` as its child. */
export async function served(args: Array<string>, env = {}, options: ClientOptions = {}) {
  const client = await connectClient(new StdioClientTransport(serveCommand(args, env)), options)
  onTestFinished(client.close)
  return client
}
