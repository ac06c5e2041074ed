import "./zodWithoutJit.ts"
import { CatalogUnavailable, didYouMean, InvalidSettings, LedgerUnavailable } from "@countersign/core"
import { VERSION } from "@countersign/library"
import { DocumentError } from "@countersign/openapi"
import { COMMANDS, flagsOf } from "./commands.ts"
import { parseFlags } from "./settings/parse.ts"
import { UsageError } from "./UsageError.ts"

const WRONG_SETTINGS = 2

async function run([name = "", ...args]: ReadonlyArray<string>): Promise<number | void> {
  if (name === "--version" || name === "-v") return console.log(VERSION)
  const asksHelp = /^(|help|--help|-h)$/.test(name)
  const wanted = asksHelp ? (args[0] ?? "") : name
  const command = Object.hasOwn(COMMANDS, wanted) ? COMMANDS[wanted] : undefined
  if (!command && !asksHelp)
    throw new UsageError(
      `There is no command ${name}.${didYouMean(name, Object.keys(COMMANDS))} See countersign --help.`,
    )
  if (!command || asksHelp || args.includes("--help") || args.includes("-h")) {
    const { helpFor, overview } = await import("./help.ts")
    return console.log(command ? helpFor(wanted, command) : overview())
  }
  const folder = process.cwd()
  const { given, positionals } = parseFlags(args, flagsOf(command), folder)
  if (positionals.length > (command.maxPositionals ?? 0))
    throw new UsageError(`Too many arguments. Usage: countersign ${name} ${command.usage}`)
  return (await command.load()).run({ given, positionals, env: process.env, folder })
}

async function report(error: unknown): Promise<number> {
  const wrongSettings = [UsageError, InvalidSettings, CatalogUnavailable, DocumentError].some(
    (kind) => error instanceof kind,
  )
  const { harmless } = await import("./terminal.ts")
  const expected = wrongSettings || error instanceof LedgerUnavailable
  console.error("countersign:", expected ? harmless((error as Error).message) : error)
  return wrongSettings ? WRONG_SETTINGS : 1
}

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on("error", () => {})
void run(process.argv.slice(2))
  .catch(report)
  // An open stdin or an idle connection would otherwise keep the process alive.
  .then((status) => process.stdout.write("", () => process.exit(status ?? 0)))
