import { InvalidSettings, isObject, type LedgerUnavailable, messageOf } from "@countersign/core"
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Redacted from "effect/Redacted"
import { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import { startError } from "./migrate.ts"
import { type Encryption, encryptionsFor, type TlsDefaults } from "./tls.ts"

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

const poolOf = (url: string, ssl: Encryption) =>
  PgClient.make({
    url: Redacted.make(url),
    ssl,
    applicationName: "countersign",
    // Behind PgBouncer in transaction mode, the next statement may reach another session.
    prepare: false,
    connectTimeout: "4 seconds",
    keepAlive: "30 seconds",
  }).pipe(Effect.mapError(({ message }) => unusable(message.replace("PgConnection: ", ""))))

const hasNoTls = ({ reason }: SqlError): boolean => reason.message?.includes("refused TLS") === true

/** The server is there and will not have this way. An outage or a wrong password must not lead to plaintext. */
function isRefusalOfTheWay(error: SqlError): boolean {
  const { cause } = error.reason
  const code = isObject(cause) && typeof cause.code === "string" ? cause.code : ""
  // PostgreSQL answers 28000 when no line of pg_hba.conf fits, and PgBouncer 08P01 when it wants TLS.
  return hasNoTls(error) || /^(28000|08P01)$|CERT|SIGNATURE|^ERR_SSL/.test(code)
}

const connect = Effect.fnUntraced(function* (url: string, defaults: TlsDefaults | undefined) {
  if (!isUnambiguous(url)) return yield* unusable("it is malformed")
  const [first, second] = yield* Effect.try({
    try: () => encryptionsFor(new URL(url), defaults),
    catch: (error) =>
      new InvalidSettings({ message: `The database's TLS settings cannot be used: ${messageOf(error)}.` }),
  })
  if (second === undefined) return yield* poolOf(url, first)
  // A pool knows one way, so the first connection decides.
  const tried = (ssl: Encryption) => Effect.tap(poolOf(url, ssl), (sql) => Effect.scoped(sql.reserve))
  return yield* tried(first).pipe(
    Effect.catchTag("SqlError", (error) => {
      if (!isRefusalOfTheWay(error)) return Effect.fail(error)
      return Effect.mapError(tried(second), (later) => (hasNoTls(error) ? later : error))
    }),
    Effect.catchTag("SqlError", (error) => Effect.fail(startError(error))),
  )
})

/** A pool that connects again after a connection is lost. Its URL's TLS parameters mean what they mean to `psql`. */
export const layerDatabase = (
  url: string,
  tls?: TlsDefaults,
): Layer.Layer<SqlClient, InvalidSettings | LedgerUnavailable> =>
  Layer.effect(SqlClient, connect(url, tls)).pipe(Layer.provide(Reactivity.layer))
