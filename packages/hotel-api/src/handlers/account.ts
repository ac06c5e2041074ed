import { randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import { group } from "effect/http-api/HttpApiBuilder"
import * as Layer from "effect/Layer"
import { about } from "../contract/account.ts"
import { Api } from "../contract/Api.ts"
import { Workspace } from "../contract/models.ts"
import { Caller } from "../Principal.ts"
import { forbidden } from "../Problem.ts"
import { storeCredential } from "../storage/credentials.ts"
import { newId } from "../storage/newId.ts"
import { execute, select } from "../storage/query.ts"
import { apiKeys, properties } from "../storage/Resource.ts"

const listWorkspaces = Effect.gen(function* () {
  const { workspaceIds } = yield* Caller
  const data = yield* select(
    Workspace,
    (sql) => sql`select * from workspaces where id = any(${workspaceIds}) order by id`,
  )
  return { data }
})

export const layerAccount = Layer.mergeAll(
  group(Api, "instance", (handlers) => handlers.handle("get", () => Effect.succeed(about))),
  group(Api, "workspaces", (handlers) => handlers.handle("list", () => listWorkspaces)),
  group(Api, "apiKeys", (handlers) =>
    handlers.handleAll({
      list: ({ query }) => apiKeys.list(query),
      create: Effect.fnUntraced(function* ({ payload: { name, permissions, property_ids } }) {
        const creator = yield* Caller
        const lacking = permissions.find((permission) => !creator.permissions.includes(permission))
        if (lacking) return yield* forbidden(`You cannot grant ${lacking}, since you do not hold it.`)
        yield* Effect.forEach(new Set(property_ids), (id) => properties.find(id))
        const id = newId("cred")
        const secret = `gc_live_${randomBytes(20).toString("hex")}`
        yield* storeCredential(secret, name, {
          id,
          kind: "apiKey",
          workspaceIds: creator.workspaceIds.filter((workspaceId) => workspaceId === creator.workspaceId),
          permissions,
          propertyIds: property_ids ?? creator.propertyIds,
        })
        return { ...(yield* apiKeys.find(id)), secret }
      }),
      revoke: Effect.fnUntraced(function* ({ params: { id } }) {
        const key = yield* apiKeys.find(id)
        yield* execute((sql) => sql`update credentials set revoked = true where id = ${id}`)
        return { ...key, revoked: true }
      }),
    }),
  ),
)
