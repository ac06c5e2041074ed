import type { Declaration } from "@countersign/core"
import type { Command } from "./Command.ts"
import { COMMANDS } from "./commands.ts"
import { descriptionOf } from "./settings/Flag.ts"
import { styled } from "./terminal.ts"

const VARIABLES = {
  COUNTERSIGN_TOKEN: "The credential for the API. user:password for basic",
  COUNTERSIGN_DOCUMENT_TOKEN: "A credential that reads the document and nothing else",
  COUNTERSIGN_DATABASE_URL: "PostgreSQL, for a ledger that replicas share",
  COUNTERSIGN_SEAL_KEYS: "Their shared keys: base64, 32 bytes or more, with commas between",
  COUNTERSIGN_EXCHANGE_CLIENT_ID: "With COUNTERSIGN_EXCHANGE_CLIENT_SECRET, our client at the issuer",
  COUNTERSIGN_APPROVAL_CLIENT_ID:
    "With COUNTERSIGN_APPROVAL_CLIENT_SECRET, the client that signs people in to approve",
  COUNTERSIGN_NOTIFY_URL: "In place of --notify, for a URL that is a secret",
  COUNTERSIGN_NOTIFY_SECRET: "Signs the events of --notify: whsec_ and base64",
  BROWSER: "The program that opens an approval or sign-in page",
}

function section(heading: string, rows: ReadonlyArray<readonly [string, string]>): string {
  const width = Math.max(...rows.map(([term]) => term.length))
  return [
    styled("bold", `${heading}:`),
    ...rows.map(([term, text]) => `  ${term.padEnd(width)}  ${text}`.trimEnd()),
  ].join("\n")
}

export function termOf(name: string, flag: Declaration): string {
  const value =
    flag.kind === "choice" ? flag.choices.join("|") : (flag.value ?? (flag.kind === "number" && flag.unit))
  return value ? `--${name} <${value}>` : `--${name}`
}

const examplesOf = (examples: ReadonlyArray<string>): string =>
  section(
    "Examples",
    examples.map((example) => [`countersign ${example}`, ""]),
  )

export const overview = (): string =>
  [
    "Countersign gives an AI assistant any HTTP API as MCP tools. A destructive call runs only once confirmed, at most once.",
    "Usage: countersign <command> [options]",
    section(
      "Commands",
      Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary]),
    ),
    examplesOf(
      Object.values(COMMANDS)
        .slice(0, 3)
        .flatMap(({ examples }) => examples.slice(0, 1)),
    ),
    "countersign <command> --help shows a command's options, and --version the version.",
  ].join("\n\n")

export const helpFor = (
  name: string,
  { summary, usage, examples, groups, takesServeFlags }: Command,
): string =>
  [
    `${summary}.`,
    `Usage: countersign ${name} ${usage}`,
    examplesOf(examples),
    ...Object.entries(groups).map(([heading, flags]) =>
      section(
        heading,
        Object.entries(flags).map(([flag, about]) => [
          termOf(flag, about),
          descriptionOf(about) + (about.kind === "list" ? ". Can repeat" : ""),
        ]),
      ),
    ),
    ...(takesServeFlags ? ["It also takes the options of countersign serve."] : []),
    ...(name === "serve" ? [section("Environment", Object.entries(VARIABLES))] : []),
  ].join("\n\n")
