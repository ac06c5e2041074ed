import { ServedHosts, type StartError } from "@countersign/library"
import { layerDatabase } from "@countersign/postgres"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as SqlClient from "effect/sql/SqlClient"
import { UsageError } from "../UsageError.ts"
import type { Environment } from "./Flag.ts"
import { postgresTls } from "./postgresTls.ts"

/** A host is served when the operator's query gives a row for it that does not just say no. */
export function hostsByQuery(query: string, env: Environment): Layer.Layer<ServedHosts, StartError> {
  const url = env.COUNTERSIGN_HOSTS_DATABASE_URL || env.COUNTERSIGN_DATABASE_URL
  if (!url)
    throw new UsageError(
      "--served-hosts-query needs COUNTERSIGN_HOSTS_DATABASE_URL or COUNTERSIGN_DATABASE_URL.",
    )
  if (!query.includes("$1")) throw new UsageError("--served-hosts-query must use $1, which is the host.")
  const make = Effect.map(SqlClient.SqlClient, (sql) => ({
    // `select exists(…)` and `select count(*)` give a row for every host.
    serves: (host: string) =>
      Effect.map(sql.unsafe<Record<string, string | number | boolean | null>>(query, [host]), (rows) => {
        const row = rows.find((one) => Boolean(Object.values(one)[0]))
        return row?.tenant_id ? { tenantId: String(row.tenant_id) } : row !== undefined
      }),
  }))
  return Layer.provide(Layer.effect(ServedHosts, make), layerDatabase(url, postgresTls(env)))
}
