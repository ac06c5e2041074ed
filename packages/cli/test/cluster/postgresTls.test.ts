import { execFile, execFileSync } from "node:child_process"
import { appendFileSync, chownSync, cpSync, readdirSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { layerDatabase } from "@countersign/postgres"
import { Effect } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { beforeAll, describe, expect, it } from "vitest"
import { type Postgres, startPostgres } from "../../scripts/faultRun/Postgres.ts"
import { postgresTls } from "../../src/settings/postgresTls.ts"
import { countersign } from "../support.ts"
import { type Env, newKey } from "./support.ts"

const bin = process.env.TEST_POSTGRES_BIN ?? ""
const HOW =
  "select case when ssl then 'tls' else 'plaintext' end as how from pg_stat_ssl where pid = pg_backend_pid()"
const HBA = `hostssl all tls_only 127.0.0.1/32 trust
hostnossl all plain_only 127.0.0.1/32 trust
hostssl all certified 127.0.0.1/32 cert
host all postgres 127.0.0.1/32 trust`

const ours = (url: string, env: Env): Promise<string | undefined> =>
  SqlClient.use((sql) => sql.unsafe<{ how: string }>(HOW)).pipe(
    Effect.provide(layerDatabase(url, postgresTls(env))),
    Effect.match({ onSuccess: ([row]) => row?.how, onFailure: () => "refused" }),
    Effect.runPromise,
  )

const psql = (url: string, env: Env, ...statements: Array<string>): Promise<string> =>
  promisify(execFile)(join(bin, "psql"), ["-XAtw", url, ...statements.flatMap((one) => ["-c", one])], {
    env,
  }).then(
    ({ stdout }) => stdout.trim(),
    () => "refused",
  )

describe.skipIf(!bin)("a database URL means what it means to psql", () => {
  let postgres: Postgres
  let folder = ""

  function certify(name: string, subject: string, ...more: Array<string>): void {
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout ${name}.key -out ${name}.crt`
    execFileSync("openssl", [...args.split(" "), "-subj", `/CN=${subject}`, ...more], {
      cwd: folder,
      stdio: "ignore",
    })
  }

  beforeAll(async () => {
    postgres = await startPostgres(bin)
    folder = await psql(postgres.url, {}, "show data_directory")
    const signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    for (const authority of ["ca", "other"]) certify(authority, authority, "-nodes")
    certify("server", "localhost", ...signed, "-nodes", "-addext", "subjectAltName=DNS:localhost")
    certify("client", "certified", ...signed, "-nodes")
    certify("locked", "certified", ...signed, "-passout", "pass:a+secret")
    cpSync(join(folder, "other.crt"), join(folder, "home/.postgresql/root.crt"))
    const { uid, gid } = statSync(folder)
    for (const file of readdirSync(folder))
      if (file.startsWith("server.")) chownSync(join(folder, file), uid, gid)
    return () => postgres.remove()
  })

  async function compare(address: string, variables: Env, expected: string): Promise<void> {
    const [who, query = ""] = address.split("?")
    const inFolder = (text: string) => text.replaceAll("~", folder)
    const url = `postgres://${who}:${new URL(postgres.url).port}/postgres${query && `?${inFolder(query)}`}`
    const env: Env = JSON.parse(inFolder(JSON.stringify({ HOME: "/nonexistent", ...variables })))
    expect([await ours(url, env), await psql(url, env, HOW)]).toEqual([expected, expected])
  }

  it.each<[string, Env, string]>([
    ["postgres@localhost", {}, "plaintext"],
    ["postgres@localhost?ssl=true", {}, "refused"],
    ["postgres@localhost?sslmode=require", {}, "refused"],
    ["postgres@localhost", { PGSSLMODE: "require" }, "refused"],
  ])("on a server without TLS, %s with %j: %s", compare)

  describe("on a server with a private authority", () => {
    beforeAll(async () => {
      appendFileSync(join(folder, "postgresql.conf"), "ssl = on\nssl_ca_file = 'ca.crt'\n")
      writeFileSync(join(folder, "pg_hba.conf"), HBA)
      const roles = ["tls_only", "plain_only", "certified"].map((role) => `create user ${role} superuser`)
      await psql(postgres.url, {}, ...roles)
      await postgres.crash()
    })

    it.each<[string, Env, string]>([
      ["postgres@localhost", {}, "tls"],
      ["postgres@localhost?ssl=true", {}, "tls"],
      ["postgres@localhost?ssl=false", {}, "refused"],
      ["postgres@localhost?sslmode=disable", { PGSSLMODE: "require" }, "plaintext"],
      ["postgres@localhost", { PGSSLMODE: "disable" }, "plaintext"],
      ["postgres@localhost?sslmode=allow", {}, "plaintext"],
      ["tls_only@localhost?sslmode=allow", {}, "tls"],
      ["tls_only@localhost?sslmode=disable", {}, "refused"],
      ["plain_only@localhost?sslmode=prefer", {}, "plaintext"],
      ["plain_only@localhost", { PGREQUIRESSL: "1" }, "refused"],
      ["postgres@localhost?sslmode=require", {}, "tls"],
      ["postgres@127.0.0.1?sslmode=require&sslrootcert=~/ca.crt", {}, "tls"],
      ["postgres@localhost?sslmode=require&sslrootcert=~/other.crt", {}, "refused"],
      ["postgres@localhost?sslmode=require", { HOME: "~/home" }, "refused"],
      ["postgres@localhost?sslrootcert=~/other.crt", {}, "plaintext"],
      ["postgres@127.0.0.1?sslmode=verify-ca&sslrootcert=~/ca.crt", {}, "tls"],
      ["postgres@localhost?sslmode=verify-ca", {}, "refused"],
      ["postgres@localhost?sslmode=verify-full", {}, "refused"],
      ["postgres@localhost", { PGSSLMODE: "verify-full", PGSSLROOTCERT: "~/ca.crt" }, "tls"],
      ["postgres@127.0.0.1?sslmode=verify-full&sslrootcert=~/ca.crt", {}, "refused"],
      ["postgres@localhost?sslmode=verify-full&sslrootcert=system", {}, "refused"],
      ["postgres@localhost?sslmode=required", {}, "refused"],
      ["postgres@localhost?ssl=true&ssl_max_protocol_version=TLSv1.2", {}, "tls"],
      ["certified@localhost", {}, "refused"],
      ["certified@localhost?sslcert=~/client.crt&sslkey=~/client.key", {}, "tls"],
      [
        "certified@localhost?sslpassword=a+secret",
        { PGSSLCERT: "~/locked.crt", PGSSLKEY: "~/locked.key" },
        "tls",
      ],
      ["certified@localhost?sslcert=~/client.crt", {}, "refused"],
    ])("%s with %j: %s", compare)

    it("the command reads the variables, and names a file that is missing", async () => {
      const env = {
        COUNTERSIGN_DATABASE_URL: postgres.url,
        COUNTERSIGN_SEAL_KEYS: newKey(),
        PGSSLMODE: "verify-ca",
      }
      const list = (file: string) =>
        countersign(["ledger", "list"], { env: { ...env, PGSSLROOTCERT: join(folder, file) } })
      expect(await list("ca.crt")).toMatchObject({ status: 0 })
      expect((await list("other.crt")).stderr).toContain("certificate")
      expect(await list("absent.crt")).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("absent.crt"),
      })
    })
  })
})
