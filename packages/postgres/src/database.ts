import { InvalidSettings } from "@countersign/core"
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Redacted from "effect/Redacted"
import { SqlClient } from "effect/sql/SqlClient"

const unusable = (problem: string) =>
  new InvalidSettings({
    message: `The database URL cannot be used: ${problem}. Write it as postgres://user:password@host:5432/database, and percent-encode any of @ / ? # % in the password.`,
  })

/** After an unescaped `/`, `?` or `#`, part of a password would be read, and reported, as the host or the database. */
function isUnambiguous(url: string): boolean {
  if (!URL.canParse(url)) return false
  const { pathname, hash, searchParams } = new URL(url)
  return ![pathname, hash, ...searchParams.keys()].some((part) => part.includes("@"))
}

const connect = Effect.fnUntraced(function* (url: string) {
  if (!isUnambiguous(url)) return yield* unusable("it is malformed")
  return yield* PgClient.make({
    url: Redacted.make(url),
    applicationName: "countersign",
    // Behind PgBouncer in transaction mode, the next statement may reach another session.
    prepare: false,
    connectTimeout: "4 seconds",
    keepAlive: "30 seconds",
  }).pipe(Effect.mapError(({ message }) => unusable(message.replace("PgConnection: ", ""))))
})

/** A pool that connects when it is first used, and again after a connection is lost. */
export const layerDatabase = (url: string): Layer.Layer<SqlClient, InvalidSettings> =>
  Layer.effect(SqlClient, connect(url)).pipe(Layer.provide(Reactivity.layer))
