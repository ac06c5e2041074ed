import { createHash, createHmac } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { SqlClient } from "effect/sql/SqlClient"
import { Permissions } from "../contract/models.ts"
import { frontDeskPermissions, permissions, type Principal, schemes } from "../Principal.ts"
import { execute, select } from "./query.ts"

const StoredPrincipal = Schema.Struct({
  id: Schema.String,
  kind: Schema.Literals(schemes),
  workspaceIds: Schema.Array(Schema.String),
  permissions: Permissions,
  propertyIds: Schema.NullOr(Schema.Array(Schema.String)),
})

// A credential is long and random, so a fast hash is enough to keep it out of the database.
const digestOf = (credential: string) => createHash("sha256").update(credential).digest("hex")

export const resolveCredential = (
  credential: string,
): Effect.Effect<Principal | undefined, never, SqlClient> =>
  select(
    StoredPrincipal,
    (sql) => sql`
      select id, kind, permissions, workspace_ids as "workspaceIds", property_ids as "propertyIds"
      from credentials where digest = ${digestOf(credential)} and not revoked`,
  ).pipe(Effect.map(([principal]) => principal))

export const storeCredential = (
  credential: string,
  name: string,
  { id, kind, workspaceIds, permissions, propertyIds }: Principal,
): Effect.Effect<unknown, never, SqlClient> =>
  execute(
    (sql) => sql`
      insert into credentials (id, kind, name, digest, workspace_ids, permissions, property_ids)
      values (${id}, ${kind}, ${name}, ${digestOf(credential)}, ${workspaceIds}, ${permissions}, ${propertyIds})
      on conflict (id) do update set digest = excluded.digest`,
  )

const prefixes = {
  apiKey: "gc_test",
  organizationToken: "gc_org",
  session: "gc_ses",
  deviceSession: "gc_dev",
}
const reading = permissions.filter((permission) => permission.endsWith(":read"))

/** The seeded credentials. Each acts in all of `ws_coast`, unless it says otherwise. */
export interface Credentials {
  readonly apiKey: string
  readonly readOnlyApiKey: string
  /** Limited to `prop_harbour`. */
  readonly harbourApiKey: string
  /** Reaches `ws_coast` and `ws_city`. */
  readonly organizationToken: string
  /** A manager's, sent as the cookie `gc_session`. */
  readonly session: string
  readonly deviceSession: string
}

/** They derive from the secret: the same one gives the same credentials, and another replaces them. */
export function seedCredentials(secret: string): Effect.Effect<Credentials, never, SqlClient> {
  const issue = (name: string, kind: keyof typeof prefixes, grant: Partial<Principal> = {}) => {
    const hash = createHmac("sha256", secret).update(`credential ${name}`).digest("hex")
    const credential = `${prefixes[kind]}_${hash.slice(0, 40)}`
    const usual = { workspaceIds: ["ws_coast"], permissions: frontDeskPermissions, propertyIds: null }
    return Effect.as(
      storeCredential(credential, name, { id: `cred_${name}`, kind, ...usual, ...grant }),
      credential,
    )
  }
  return Effect.all({
    apiKey: issue("front_desk", "apiKey"),
    readOnlyApiKey: issue("read_only", "apiKey", { permissions: reading }),
    harbourApiKey: issue("harbour", "apiKey", { propertyIds: ["prop_harbour"] }),
    organizationToken: issue("organization", "organizationToken", { workspaceIds: ["ws_coast", "ws_city"] }),
    session: issue("manager", "session", { permissions }),
    deviceSession: issue("housekeeper", "deviceSession", { permissions: ["housekeeping:read"] }),
  })
}
