// What the authorization server keeps, in the ledger's encrypted records.
import { hash } from "node:crypto"
import { Ledger, Safe } from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Adapter, AdapterPayload } from "oidc-provider"
import { InvalidGrant, TemporarilyUnavailable } from "oidc-provider/lib/helpers/errors.js"
import { Provider } from "oidc-provider/lib/provider.js"
import { LINK_MS } from "../accounts/links.ts"
import { openClient } from "./registration.ts"

/** An assistant may refresh several times at once, or lose an answer. A later reuse means theft, and ends its grant. */
const GRACE_SECONDS = 30
/** Within one token's lifetime. It bounds the rows that an assistant can make by refreshing. */
const ACCESS_TOKENS_PER_GRANT = 200

const nothing = async () => undefined

/** Every token is checked against its grant, so none has to be found and deleted when that ends. */
const KEEPS_NOTHING: Adapter = {
  upsert: nothing,
  find: nothing,
  findByUid: nothing,
  findByUserCode: nothing,
  consume: nothing,
  destroy: nothing,
  revokeByGrantId: nothing,
}

const nowInSeconds = () => Math.floor(Date.now() / 1000)

/** The last seconds in which a grant was refreshed. There are enough of them to reach back past the grace. */
type Refreshes = ReadonlyArray<number>

/**
 * When a refresh token stopped counting. Reuse within the grace makes siblings, and a thief's must not live on, so
 * they all end with the next refresh after it.
 */
function spentAt({ consumed, iat = 0 }: AdapterPayload, refreshes: Refreshes): number | undefined {
  const ends = [Number(consumed), ...refreshes.filter((time) => time > iat + GRACE_SECONDS)]
  return ends.find((time) => time + GRACE_SECONDS <= nowInSeconds())
}

export interface Storage {
  /** For each of `oidc-provider`'s kinds of thing. */
  readonly adapterOf: (kind: string) => Adapter
  /** Throws the OAuth error for a grant that has asked for too many tokens. */
  checkRoomFor(grantId: string | undefined): Promise<void>
}

export const makeStorage = Effect.fnUntraced(function* (
  resource: string,
): Effect.fn.Return<Storage, never, Ledger | Safe> {
  const [{ records }, safe] = [yield* Ledger, yield* Safe]
  const run = Effect.runPromise
  const tokensOf = (grantId = "") => `tokens of ${grantId}`
  const refreshesOf = (grantId = "") => `refreshes of ${grantId}`

  const noteRefresh = ({ grantId }: AdapterPayload) =>
    safe.change<Refreshes>(refreshesOf(grantId), (before = []) => ({
      value: [...new Set([...before, nowInSeconds()])].slice(-2 * GRACE_SECONDS),
      expiresAt: Date.now() + LINK_MS,
    }))

  function stored(kind: string): Adapter {
    // A token is its own id, so neither the record's name nor its content holds that.
    const keyOf = (id: string) => `${kind} ${hash("sha256", JSON.stringify([resource, id]))}`
    return {
      ...KEEPS_NOTHING,
      async upsert(id, payload, seconds = 0) {
        const tray = kind === "AccessToken" ? tokensOf(payload.grantId) : undefined
        await run(safe.keep(keyOf(id), { ...payload, jti: undefined }, seconds * 1000, tray))
      },
      async find(id) {
        const payload = await run(safe.fetch<AdapterPayload>(keyOf(id)))
        if (!payload || kind !== "RefreshToken") return payload && { ...payload, jti: id }
        const refreshes = await run(safe.fetch<Refreshes>(refreshesOf(payload.grantId)))
        return { ...payload, jti: id, consumed: spentAt(payload, refreshes ?? []) }
      },
      async consume(id) {
        const first = await run(
          safe.change<AdapterPayload>(keyOf(id), (payload) =>
            payload && !payload.consumed
              ? { value: { ...payload, consumed: nowInSeconds() }, expiresAt: (payload.exp ?? 0) * 1000 }
              : undefined,
          ),
        )
        // Two replicas can both find a code unused.
        if (!first && kind === "AuthorizationCode")
          throw new InvalidGrant("authorization code already consumed")
        if (first && kind === "RefreshToken") await run(noteRefresh(first))
      },
      destroy: (id) => run(records.remove(keyOf(id))),
    }
  }

  /** A document matters only as a sign-in begins. Later, its host's outage must not sign anyone out. */
  async function findClient(id: string): Promise<AdapterPayload | undefined> {
    if (!/^https:\/\//i.test(id)) return run(openClient(safe, id))
    const route = Provider.ctx?.oidc.route ?? "authorization"
    return route === "authorization"
      ? undefined
      : { client_id: id, redirect_uris: [id], token_endpoint_auth_method: "none" }
  }

  return {
    adapterOf(kind) {
      // With no session of its own, it asks for consent each time.
      if (kind === "Session") return KEEPS_NOTHING
      return kind === "Client" ? { ...KEEPS_NOTHING, find: findClient } : stored(kind)
    },
    async checkRoomFor(grantId) {
      if ((await run(records.count(tokensOf(grantId)))) >= ACCESS_TOKENS_PER_GRANT)
        throw new TemporarilyUnavailable("this assistant has asked for too many tokens within the hour")
    },
  }
})
