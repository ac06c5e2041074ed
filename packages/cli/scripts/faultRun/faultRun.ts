import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { Ledger } from "@countersign/core"
import { layerPostgres } from "@countersign/postgres"
import * as Effect from "effect/Effect"
import { answerWith, type Behaviour, DOCUMENT, refundOf, startApi } from "./CountingApi.ts"
import { type Fault, FAULTS, type Order, planOf } from "./plan.ts"
import { startPostgres } from "./Postgres.ts"
import { keepReplicas, type Replicas } from "./Replicas.ts"
import { type Result, startStdio } from "./StdioProcess.ts"
import { orderIdOf, violationsOf } from "./violations.ts"

const CLIENTS = 12
const PATIENCE_MS = 60_000
const LEAST_SHARE_RUN = 0.9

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

const isInconclusive = (result: Result | undefined): boolean =>
  ["process_gone", "ledger_unavailable"].includes(kindOf(result))

async function until<A>(attempt: () => Promise<A>, isEnough: (value: A) => boolean): Promise<A> {
  for (const limit = Date.now() + PATIENCE_MS; Date.now() < limit; await sleep(100)) {
    const value = await attempt()
    if (isEnough(value)) return value
  }
  throw new Error(`The processes did not recover in ${PATIENCE_MS / 1000} seconds.`)
}

/** An impatient client: it races its confirmation, and repeats it until every racer has answered. */
async function place({ id, cents, issuer, ...order }: Order, refund: Replicas["refund"]): Promise<void> {
  const tokenIn = (result: Result | undefined) => result?.structuredContent?.confirmation_token
  const token = tokenIn(
    await until(
      () => refund(issuer, refundOf(id, cents)),
      (one) => Boolean(tokenIn(one)),
    ),
  )
  const race = () =>
    Promise.all([
      ...(order.tampered ? [refund(issuer, refundOf(id, cents + 1, token))] : []),
      ...(order.confirmed ? order.racers.map((racer) => refund(racer, refundOf(id, cents, token))) : []),
    ])
  await until(race, (results) => !results.some(isInconclusive))
}

export async function faultRun(postgresBin: string, seed: number, confirmations: number): Promise<Report> {
  const plan = planOf(seed, confirmations)
  const faultOf = new Map(plan.map(({ id, fault }) => [id, fault]))
  const [struck, answers] = [new Array<Fault>(), new Array<string>()]
  const postgres = await startPostgres(postgresBin)
  let recovered = Promise.resolve()

  const misbehave: Behaviour = (arrival, response) => {
    const fault = faultOf.get(orderIdOf(arrival))
    if (!fault) return answerWith(response)
    if (fault === "kill" && !replicas.kill(Number(arrival.headers["x-replica"]))) return
    struck.push(fault)
    if (fault === "reset") response.socket?.resetAndDestroy()
    else if (fault === "database") {
      recovered = postgres.crash()
      answerWith(response)
    } else if (fault !== "kill" && fault !== "hang")
      answerWith(response.setHeader("location", arrival.url).setHeader("retry-after", "0"), Number(fault))
  }
  const api = await startApi(misbehave)
  const folder = mkdtempSync(join(tmpdir(), "countersign-fault-run-"))
  const document = join(folder, "orders.json")
  writeFileSync(document, JSON.stringify(DOCUMENT))
  const env = {
    COUNTERSIGN_DATABASE_URL: postgres.url,
    COUNTERSIGN_SEAL_KEYS: randomBytes(32).toString("base64"),
  }
  const flags = ["--openapi", document, "--base-url", api.url, "--timeout", "2", "--confirm", "token"]
  const replicas = keepReplicas((replica) => startStdio([...flags, "--header", `X-Replica: ${replica}`], env))

  async function refund(replica: number, args: object): Promise<Result | undefined> {
    const result = await replicas.refund(replica, args)
    answers.push(kindOf(result))
    return result
  }

  try {
    const queue = plan.values()
    const client = async () => {
      for (const order of queue) await place(order, refund)
    }
    await Promise.all(Array.from({ length: CLIENTS }, client))
    await Promise.all([replicas.stop(), recovered])
    const everyRow = Ledger.use((ledger) => ledger.list({ limit: plan.length * 2 }))
    const entries = await Effect.runPromise(Effect.provide(everyRow, layerPostgres(postgres)))
    const arrived = new Set(api.arrivals.map(orderIdOf)).size
    const felt = ["process_gone", "ledger_unavailable", "invalid_confirmation"]
    return {
      confirmations,
      arrived,
      faults: tally(struck),
      answers: tally(answers),
      rows: tally(entries.map(({ state }) => state)),
      problems: [
        ...violationsOf(plan, api.arrivals, entries),
        ...FAULTS.filter((fault) => !struck.includes(fault)).map((fault) => `No ${fault} fault struck`),
        ...felt.filter((kind) => !answers.includes(kind)).map((kind) => `No client met ${kind}`),
        ...(arrived < confirmations * LEAST_SHARE_RUN ? [`Only ${arrived} confirmations ran`] : []),
      ],
    }
  } finally {
    await replicas.stop()
    api.close()
    await postgres.remove()
    rmSync(folder, { recursive: true })
  }
}
