// What the authorization server keeps, in the ledger's encrypted records.
import { hash } from "node:crypto"
import { Ledger, Safe } from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Adapter, AdapterPayload } from "oidc-provider"
import { InvalidGrant, TemporarilyUnavailable } from "oidc-provider/lib/helpers/errors.js"
import { openClient } from "./registration.ts"

/** An assistant may refresh twice at once, or lose an answer. A later reuse means theft, and ends its grant. */
const REUSE_GRACE_SECONDS = 30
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

/** Gives the adapter for each of `oidc-provider`'s kinds of thing. */
export const makeStorage = Effect.fnUntraced(function* (
  resource: string,
): Effect.fn.Return<(kind: string) => Adapter, never, Ledger | Safe> {
  const [{ records }, safe] = [yield* Ledger, yield* Safe]
  const run = Effect.runPromise
  const tokensOf = (grantId = "") => `tokens of ${grantId}`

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
        if (!payload) return undefined
        if (kind !== "RefreshToken") return { ...payload, jti: id }
        if ((await run(records.count(tokensOf(payload.grantId)))) >= ACCESS_TOKENS_PER_GRANT)
          throw new TemporarilyUnavailable("this assistant has asked for too many tokens within the hour")
        const isInGrace = nowInSeconds() < Number(payload.consumed) + REUSE_GRACE_SECONDS
        return { ...payload, jti: id, consumed: isInGrace ? undefined : payload.consumed }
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
      },
      destroy: (id) => run(records.remove(keyOf(id))),
    }
  }

  return (kind) => {
    // With no session of its own, it asks for consent each time.
    if (kind === "Session") return KEEPS_NOTHING
    return kind === "Client" ? { ...KEEPS_NOTHING, find: (id) => run(openClient(safe, id)) } : stored(kind)
  }
})
