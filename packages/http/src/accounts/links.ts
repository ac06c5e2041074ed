// A link is one person's tokens at one provider. It is kept encrypted in the ledger, where every replica finds it.
import { hash, randomUUID } from "node:crypto"
import {
  claimsMet,
  type JsonObject,
  keptWith,
  Ledger,
  type LedgerUnavailable,
  Safe,
  type Stored,
} from "@countersign/core"
import { renewalTime, type Tokens, withoutSlash } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import { endSessionsOf } from "../approval/sessions.ts"
import type { Site } from "./AccountOptions.ts"

/** From a person's last sign-in. */
export const LINK_DAYS = 90
export const LINK_MS = LINK_DAYS * 86_400_000

const TRAY = "links"
const MOST_LISTED = 1_000_000

export interface Holder {
  readonly resource: string
  /** The person, as the ledger knows them. */
  readonly owner: string
}

export interface Held {
  /** New with each change, since a provider may give the same token twice. */
  readonly version: string
  readonly accessToken: string
  readonly refreshToken?: string | undefined
  /** When to ask the provider again. */
  readonly renewAt: number
  readonly validUntil?: number | undefined
  /** What the provider last said of the person. It is kept only where it decides who is let in. */
  readonly vouched?: { readonly claims: JsonObject; readonly at: number } | undefined
  /** Why the last refresh failed. */
  readonly failure?: string | undefined
  /** When a 401 from the API last made us ask the provider. */
  readonly doubtedAt?: number | undefined
}

export interface Person {
  readonly subject: string
  readonly name: string
}

export interface Link extends Holder, Person {
  /** Its record in the ledger. */
  readonly key: string
  /** It lasts through later sign-ins. Each assistant's consent names it, so ending a link ends them all for good. */
  readonly id: string
  readonly api: string | undefined
  readonly host: string
  /** Set on the link by which they are signed in to this server. */
  readonly isSignIn: boolean
  readonly since: number
  readonly expiresAt: number
  readonly held: Held
}

/** The links at one provider. */
export interface Links {
  keyOf(holder: Holder): string
  find(holder: Holder): Stored<Link | undefined>
  /** After a sign-in. */
  keep(holder: Holder, person: Person, held: Omit<Held, "version">): Stored<Link>
  /** Gives the link other tokens, or with none ends it. Nothing happens if it has changed since it was read. */
  replace(link: Link, held: Omit<Held, "version"> | undefined): Stored<void>
}

/** A token that cannot be refreshed, and a person's claims, are checked this often. */
export const nextCheck = (latest = Infinity): number => Math.min(latest, Date.now() + 3_600_000)

export function heldOf(
  { accessToken, refreshToken, expiresInSeconds }: Tokens,
  vouched?: Held["vouched"],
): Omit<Held, "version"> {
  const validUntil = expiresInSeconds ? Date.now() + expiresInSeconds * 1000 : undefined
  const refreshAt = validUntil && refreshToken ? renewalTime(validUntil) : undefined
  const renewAt = refreshAt && !vouched ? refreshAt : nextCheck(refreshAt ?? validUntil)
  return { accessToken, refreshToken, validUntil, renewAt, vouched }
}

/** What to hold after a sign-in. */
export const heldAt = ({ allow }: Site, tokens: Tokens): Omit<Held, "version"> =>
  heldOf(tokens, allow && { claims: tokens.claims ?? {}, at: Date.now() })

/** Claims that the provider has not repeated for this long let nobody in. */
const VOUCHED_MS = 12 * 3_600_000

export const hasStaleClaims = ({ vouched }: Pick<Held, "vouched">): boolean =>
  vouched !== undefined && Date.now() - vouched.at > VOUCHED_MS

export const isAllowed = ({ allow }: Pick<Site, "allow">, claims: JsonObject = {}): boolean =>
  !allow || claimsMet(allow, claims).length > 0

export const isDue = ({ held }: Link): boolean => Date.now() >= held.renewAt

export const hasExpired = ({ validUntil = Infinity }: Held): boolean => Date.now() >= validUntil

const asRecord = (value: Link) => ({ value, owner: TRAY, expiresAt: value.expiresAt })

export const makeLinks = Effect.fnUntraced(function* (
  { options, provider, api }: Site,
  isSignIn: boolean,
): Effect.fn.Return<Links, never, Ledger | Safe> {
  const [{ now }, safe] = [yield* Ledger, yield* Safe]
  // Tokens that were given for one server, API or application are never found by another.
  const keyOf = keptWith(({ resource, owner }: Holder) => {
    const facts = [resource, owner, api, withoutSlash(options.provider), options.clientId]
    return `link ${hash("sha256", JSON.stringify(facts))}`
  })

  return {
    keyOf,
    find: (holder) => safe.fetch<Link>(keyOf(holder)),
    keep: Effect.fnUntraced(function* (holder, person, given) {
      const [key, since] = [keyOf(holder), yield* now]
      const held = { ...given, version: randomUUID() }
      const about = { ...holder, ...person, key, api, host: provider.host, isSignIn }
      const fresh: Link = { ...about, id: randomUUID(), since, expiresAt: since + LINK_MS, held }
      const kept = yield* safe.change<Link>(key, (before) =>
        asRecord(before ? { ...fresh, id: before.id, since: before.since } : fresh),
      )
      return kept ?? fresh
    }),
    replace: (link, held) =>
      Effect.asVoid(
        safe.change<Link>(link.key, (current) => {
          if (current?.held.version !== link.held.version) return undefined
          const version = randomUUID()
          return asRecord(
            held
              ? { ...current, held: { ...held, version } }
              : { ...current, held: { version, accessToken: "", renewAt: 0 }, expiresAt: 0 },
          )
        }),
      ),
  }
})

/** Of every server that shares the ledger. */
export const allLinks: Effect.Effect<Array<Link>, LedgerUnavailable, Safe> = Safe.use((safe) =>
  Effect.map(safe.list<Link>(TRAY, MOST_LISTED), (kept) => kept.map(({ value }) => value)),
)

/** Forgets the tokens. For a sign-in that also ends the person's assistants, and signs them out of the pages. */
export const endLink = Effect.fnUntraced(function* ({
  key,
  owner,
  isSignIn,
}: Link): Effect.fn.Return<void, LedgerUnavailable, Ledger> {
  yield* (yield* Ledger).records.remove(key)
  if (isSignIn) yield* endSessionsOf(owner)
})
