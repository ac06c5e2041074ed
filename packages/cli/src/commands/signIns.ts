import { isoTime } from "@countersign/core"
import { type Link, loadLinks } from "@countersign/http"
import * as Effect from "effect/Effect"
import type { Invocation } from "../Command.ts"
import { stateFolder } from "../settings/ledgerOptions.ts"
import { withStorage } from "../storage.ts"
import { harmless, print, table } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"

/** It leaves out the tokens. */
const shown = ({ name, subject, host, api, resource, since, expiresAt }: Link) => ({
  name,
  subject,
  provider: host,
  api: api ?? "",
  server: resource,
  since: isoTime(since),
  until: isoTime(expiresAt),
})

function printList(links: ReadonlyArray<Link>, asJson: boolean, ledger: string): void {
  const rows = links.map(shown)
  const [first] = rows
  if (asJson) return print(JSON.stringify(rows, null, 2))
  if (!first) return print(`Nobody is signed in, in ${ledger}.`)
  print(
    table(
      Object.keys(first).map((column) => column.toUpperCase()),
      rows.map(Object.values),
    ),
  )
}

/** All that one person has, also under a name that they have since changed. */
function linksOf(person: string, links: ReadonlyArray<Link>, ledger: string): Array<Link> {
  const named = links.filter(
    ({ name, subject }) => subject === person || name.toLowerCase() === person.toLowerCase(),
  )
  const subjects = new Set(named.map(({ subject }) => subject))
  if (subjects.size > 1)
    throw new UsageError(
      `Several people are called ${person}. Name one by their subject: ${[...subjects].join(", ")}.`,
    )
  if (subjects.size === 0)
    throw new UsageError(
      `Nobody with the name or subject ${person} is signed in, in ${ledger}. See: countersign sign-ins list`,
    )
  return links.filter(({ owner }) => named.some((one) => one.owner === owner))
}

export async function run({ given, positionals: [verb, person], env }: Invocation): Promise<void> {
  if (verb !== (person === undefined ? "list" : "revoke"))
    throw new UsageError("Usage: countersign sign-ins list | revoke <name or subject>")
  if (env.COUNTERSIGN_DATABASE_URL && !env.COUNTERSIGN_SEAL_KEYS)
    throw new UsageError("Set COUNTERSIGN_SEAL_KEYS as the servers have it, or no sign-in can be read.")
  const { allLinks, endLink } = await loadLinks()
  const links = await withStorage(env, allLinks)
  const ledger = env.COUNTERSIGN_DATABASE_URL ? "the database under these seal keys" : stateFolder(env)
  if (person === undefined) return printList(links, given.json === true, ledger)

  const ended = linksOf(person, links, ledger)
  await withStorage(env, Effect.forEach(ended, endLink))
  if (given.json) return printList(ended, true, ledger)
  for (const { name, host } of ended) print(harmless(`Forgot the tokens of ${name} at ${host}.`))
  print("They can sign in again for as long as the provider lets them.")
}
