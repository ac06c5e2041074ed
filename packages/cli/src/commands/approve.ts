import { Desk, type Filed, plainTime, printPreview, type Stored } from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Invocation } from "../Command.ts"
import type { Environment } from "../settings/Flag.ts"
import { localUser, stateFolder, terminalOf } from "../settings/ledgerOptions.ts"
import { withStorage } from "../storage.ts"
import { askUser, canAsk, harmless } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"

/** A terminal scrolls, so it gets all that the page would show. */
const ROOM = 2_000_000
const QUIT = "q"

export interface Terminal {
  readonly say: (text: string) => void
  readonly ask: (question: string) => Promise<string>
}

/** Enter alone is no answer, so a stray key decides nothing. Gives nothing for a person who leaves. */
async function saysYes({ ask }: Terminal): Promise<boolean | undefined> {
  for (;;) {
    const answer = (await ask("Run it? [y/n, or q to quit] ")).trim().toLowerCase()
    if (/^(y|yes|n|no)$/.test(answer)) return answer.startsWith("y")
    if (answer === QUIT) return undefined
  }
}

const whyNotTaken = (desk: Desk["Service"], id: string): Stored<string> =>
  Effect.map(desk.read(id), ({ decision, entry }) => {
    if (entry?.state === "declined" || decision.kind === "declined") return "it was declined elsewhere"
    if (entry) return `it was approved elsewhere, and its outcome is "${entry.state}"`
    return decision.kind === "approved"
      ? "it was approved elsewhere"
      : "its time ran out, and nothing was sent"
  })

const confirmationOf = (isYes: boolean, { expiresAt }: Filed): string =>
  isYes
    ? `Approved. Nothing is sent until your assistant repeats the call: tell it to go on, before ${plainTime(expiresAt)}.`
    : "Declined. Nothing was sent."

/** Gives how many were waiting, and how many of the answers were not taken. */
const decideEach = Effect.fnUntraced(function* (owner: string, terminal: Terminal) {
  const desk = yield* Desk
  const waiting = (yield* desk.pending()).filter((filed) => filed.terminal === owner)
  let notTaken = 0
  for (const [index, { id }] of waiting.entries()) {
    terminal.say(`\nCall ${index + 1} of ${waiting.length}`)
    // What has happened while the person read the one before may bring a warning.
    const { filed } = yield* desk.read(id)
    if (!filed) {
      terminal.say(`It waits no longer: ${yield* whyNotTaken(desk, id)}.`)
      continue
    }
    terminal.say(`${printPreview(filed.preview, ROOM)}\n`)
    const isYes = yield* Effect.promise(() => saysYes(terminal))
    if (isYes === undefined) break
    if (yield* desk.decide(filed, { kind: isYes ? "approved" : "declined", by: localUser() }))
      terminal.say(confirmationOf(isYes, filed))
    else {
      notTaken++
      terminal.say(`Your answer was NOT taken: ${yield* whyNotTaken(desk, id)}.`)
    }
  }
  return { waiting: waiting.length, notTaken }
})

/** Gives the exit status. */
export async function approveAt(terminal: Terminal, env: Environment): Promise<number> {
  if (env.COUNTERSIGN_DATABASE_URL && !env.COUNTERSIGN_SEAL_KEYS)
    throw new UsageError("Set COUNTERSIGN_SEAL_KEYS as the server has it, or no approval can be read.")
  const { waiting, notTaken } = await withStorage(env, decideEach(terminalOf(env), terminal))
  const ledger = env.COUNTERSIGN_DATABASE_URL ? "the database" : stateFolder(env)
  if (waiting === 0)
    terminal.say(
      `Nothing is waiting in ${ledger}. If you expected a call, run this as the server's user, with its XDG_STATE_HOME or COUNTERSIGN_DATABASE_URL.`,
    )
  return notTaken > 0 ? 1 : 0
}

export async function run({ env }: Invocation): Promise<number> {
  if (!canAsk())
    throw new UsageError("approve needs a terminal, since a person must decide. Nothing was changed.")
  // Where the question goes, so that no redirection can part the two.
  const say = (text: string) => console.error(harmless(text))
  return approveAt({ say, ask: (question) => askUser(question, QUIT) }, env)
}
