// An assistant is one consent: a grant for one installation of a client, on one person's link.
import { Ledger, LedgerUnavailable, Safe, type Stored } from "@countersign/core"
import * as Effect from "effect/Effect"
import { type Link, LINK_MS } from "../accounts/links.ts"
import { OWN_SCOPE } from "./addresses.ts"
import type { OwnProvider } from "./provider.ts"

/** One more ends the oldest. */
const MOST_PER_PERSON = 100

export interface Client {
  readonly clientId: string
  /** What it calls itself. */
  readonly name: string
  /** Where its code was sent. */
  readonly returnsTo: string
}

export interface Assistant extends Omit<Client, "clientId"> {
  /** Its grant's. */
  readonly id: string
  readonly since: number
}

export interface Assistants {
  /** The newest first. */
  of(link: Link): Stored<Array<Assistant>>
  /** Gives the id of its grant. */
  add(link: Link, client: Client, resources: ReadonlyArray<string>): Stored<string>
  end(id: string): Stored<void>
}

/** What a grant and its tokens call the person. */
export const accountIdOf = ({ owner, id }: Link): string => `${owner}.${id}`

export const ownerIn = (accountId: string): string => accountId.split(".", 1).join()

/** Runs a method of `oidc-provider`, whose only expected failure is our storage's. */
export const stored = <A>(work: () => Promise<A>): Stored<A> =>
  Effect.catch(Effect.tryPromise({ try: work, catch: (error) => error }), (error) =>
    error instanceof LedgerUnavailable ? Effect.fail(error) : Effect.die(error),
  )

export const makeAssistants = Effect.fnUntraced(function* (
  { models: { Grant } }: OwnProvider,
  onEnd: () => void,
): Effect.fn.Return<Assistants, never, Ledger | Safe> {
  const [{ records }, safe] = [yield* Ledger, yield* Safe]
  const [keyOf, trayOf] = [(id: string) => `assistant ${id}`, (link: Link) => `assistants of ${link.id}`]
  const listed = (link: Link) =>
    Effect.map(safe.list<Assistant>(trayOf(link), 2 * MOST_PER_PERSON), (kept) =>
      kept.map(({ value }) => value),
    )

  const end = Effect.fnUntraced(function* (id: string) {
    yield* stored(() => Grant.adapter.destroy(id))
    yield* records.remove(keyOf(id))
    onEnd()
  })

  return {
    end,
    // A client can end its own grant, and so does a stolen token's reuse.
    of: (link) =>
      Effect.flatMap(
        listed(link),
        Effect.filter(({ id }) =>
          Effect.map(
            stored(() => Grant.find(id)),
            Boolean,
          ),
        ),
      ),
    add: Effect.fnUntraced(function* (link, { clientId, ...shown }, resources) {
      for (const { id } of (yield* listed(link)).slice(MOST_PER_PERSON - 1)) yield* end(id)
      const grant = new Grant({ accountId: accountIdOf(link), clientId })
      for (const resource of resources) grant.addResourceScope(resource, OWN_SCOPE)
      const id = yield* stored(() => grant.save())
      yield* safe.keep<Assistant>(keyOf(id), { ...shown, id, since: Date.now() }, LINK_MS, trayOf(link))
      return id
    }),
  }
})
