// Processes on one durable ledger, and an API that strikes each order's fault as its write arrives.
import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { type Entry, Ledger } from "@countersign/core"
import { layerPostgres } from "@countersign/postgres"
import { layerLocalLedger } from "@countersign/sqlite"
import * as Effect from "effect/Effect"
import { answerWith, type Arrival, type Behaviour, DOCUMENT, startApi } from "./CountingApi.ts"
import { type Fault, FAULTS, type Order, PROCESSES } from "./orders.ts"
import { startPostgres } from "./Postgres.ts"
import { keepReplicas } from "./Replicas.ts"
import { type Result, startStdio } from "./StdioProcess.ts"
import { orderIdOf, violationsOf } from "./violations.ts"

const PATIENCE_MS = 60_000
const LEAST_SHARE_RUN = 0.9

/** The local file, or a PostgreSQL that is started from the programs in this folder. */
export type LedgerKind = "local" | { readonly postgresBin: string }

export interface Report {
  readonly confirmations: number
  readonly arrived: number
  /** The faults that really struck. */
  readonly faults: Readonly<Record<string, number>>
  /** What the clients were told. */
  readonly answers: Readonly<Record<string, number>>
  readonly rows: Readonly<Record<string, number>>
  /** Broken promises, and reasons why the run proves too little. Empty for a pass. */
  readonly problems: ReadonlyArray<string>
}

export type CallOn = (replica: number, name: string, args: object) => Promise<Result | undefined>

export interface Play {
  readonly orders: ReadonlyArray<Order>
  /** What some client must have been told, or the run proves too little. */
  readonly felt: ReadonlyArray<string>
  readonly act: (call: CallOn) => Promise<unknown>
  /** Broken promises, beyond those of a single write. */
  readonly judge?: (arrivals: ReadonlyArray<Arrival>, entries: ReadonlyArray<Entry>) => Array<string>
}

function tally(names: ReadonlyArray<string>): Record<string, number> {
  const counts: Record<string, number> = {}
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1
  return counts
}

function kindOf(result: Result | undefined): string {
  if (!result) return "process_gone"
  const { code, outcome, confirmation_token: token } = result.structuredContent ?? {}
  if (token) return "preview"
  return code ?? (outcome ? `outcome_${outcome.state}` : result.isError ? "error" : "done")
}

export const isInconclusive = (result: Result | undefined): boolean =>
  ["process_gone", "ledger_unavailable"].includes(kindOf(result))

export async function until<A>(attempt: () => Promise<A>, isEnough: (value: A) => boolean): Promise<A> {
  let last: A | undefined
  for (const limit = Date.now() + PATIENCE_MS; Date.now() < limit; await sleep(100))
    if (isEnough((last = await attempt()))) return last
  throw new Error(`The processes did not recover in ${PATIENCE_MS / 1000} seconds: ${JSON.stringify(last)}`)
}

/** So many clients take the items from one queue. */
export function sideBySide<A>(
  items: ReadonlyArray<A>,
  clients: number,
  work: (item: A) => Promise<void>,
): Promise<unknown> {
  const queue = items.values()
  const client = async () => {
    for (const item of queue) await work(item)
  }
  return Promise.all(Array.from({ length: clients }, client))
}

export async function stage(kind: LedgerKind, { orders, felt, act, judge }: Play): Promise<Report> {
  const faultOf = new Map(orders.map(({ id, fault }) => [id, fault]))
  const [struck, answers] = [new Array<Fault>(), new Array<string>()]
  const postgres = kind === "local" ? undefined : await startPostgres(kind.postgresBin)
  let recovered = Promise.resolve()

  /** A file has no server to crash, so every process that has it open is killed. */
  function crashLedger(): void {
    if (postgres) recovered = postgres.crash()
    else for (let replica = 0; replica < PROCESSES; replica++) replicas.kill(replica)
  }
  const misbehave: Behaviour = (arrival, response) => {
    const fault = faultOf.get(orderIdOf(arrival))
    if (!fault) return answerWith(response)
    if (fault === "kill" && !replicas.kill(Number(arrival.headers["x-replica"]))) return
    struck.push(fault)
    if (fault === "reset") response.socket?.resetAndDestroy()
    else if (fault === "database") {
      crashLedger()
      answerWith(response)
    } else if (fault !== "kill" && fault !== "hang")
      answerWith(response.setHeader("location", arrival.url).setHeader("retry-after", "0"), Number(fault))
  }
  const api = await startApi(misbehave)
  const folder = mkdtempSync(join(tmpdir(), "countersign-fault-run-"))
  const document = join(folder, "orders.json")
  writeFileSync(document, JSON.stringify(DOCUMENT))
  const env = {
    XDG_STATE_HOME: folder,
    ...(postgres && {
      COUNTERSIGN_DATABASE_URL: postgres.url,
      COUNTERSIGN_SEAL_KEYS: randomBytes(32).toString("base64"),
    }),
  }
  const flags = ["--openapi", document, "--base-url", api.url, "--timeout", "2", "--confirm", "token"]
  const replicas = keepReplicas((replica) => startStdio([...flags, "--header", `X-Replica: ${replica}`], env))

  try {
    await act(async (...call) => {
      const result = await replicas.call(...call)
      answers.push(kindOf(result))
      return result
    })
    await Promise.all([replicas.stop(), recovered])
    const everyRow = Ledger.use((ledger) => ledger.list({ limit: orders.length * 4 }))
    const layer = postgres
      ? layerPostgres(postgres)
      : layerLocalLedger({ folder: join(folder, "countersign") })
    const entries = await Effect.runPromise(Effect.provide(everyRow, layer))
    const confirmations = orders.filter(({ confirmed }) => confirmed).length
    const arrived = new Set(api.arrivals.map(orderIdOf)).size
    const expected = [...felt, "process_gone", ...(postgres ? ["ledger_unavailable"] : [])]
    return {
      confirmations,
      arrived,
      faults: tally(struck),
      answers: tally(answers),
      rows: tally(entries.map(({ state }) => state)),
      problems: [
        ...violationsOf(
          orders,
          api.arrivals,
          entries.filter(({ steps }) => !steps),
        ),
        ...(judge?.(api.arrivals, entries) ?? []),
        ...FAULTS.filter((fault) => !struck.includes(fault)).map((fault) => `No ${fault} fault struck`),
        ...expected.filter((one) => !answers.includes(one)).map((one) => `No client met ${one}`),
        ...(arrived < confirmations * LEAST_SHARE_RUN ? [`Only ${arrived} confirmations ran`] : []),
      ],
    }
  } finally {
    await replicas.stop()
    api.close()
    await postgres?.remove()
    rmSync(folder, { recursive: true })
  }
}
