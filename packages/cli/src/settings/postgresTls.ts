import { homedir } from "node:os"
import { join } from "node:path"
import type { TlsDefaults } from "@countersign/postgres"
import type { Environment } from "./Flag.ts"

/** The parameter of a URL that each of libpq's variables stands in for. */
export const PG_TLS_VARIABLES: Readonly<Record<string, string>> = {
  PGSSLMODE: "sslmode",
  PGSSLROOTCERT: "sslrootcert",
  PGSSLCERT: "sslcert",
  PGSSLKEY: "sslkey",
  PGSSLCERTMODE: "sslcertmode",
  PGSSLCRL: "sslcrl",
  PGSSLCRLDIR: "sslcrldir",
  PGSSLSNI: "sslsni",
  PGSSLMINPROTOCOLVERSION: "ssl_min_protocol_version",
  PGSSLMAXPROTOCOLVERSION: "ssl_max_protocol_version",
}

/** What `psql` would take from this environment. */
export function postgresTls(env: Environment): TlsDefaults {
  const given = Object.entries(PG_TLS_VARIABLES).filter(([variable]) => env[variable])
  return {
    parameters: {
      sslmode: env.PGREQUIRESSL?.startsWith("1") ? "require" : undefined,
      ...Object.fromEntries(given.map(([variable, parameter]) => [parameter, env[variable]])),
    },
    folder:
      process.platform === "win32"
        ? env.APPDATA && join(env.APPDATA, "postgresql")
        : join(env.HOME || homedir(), ".postgresql"),
  }
}
