import { randomInt } from "node:crypto"
import { Effect } from "effect"
import fc from "fast-check"
import { expect } from "vitest"
import { type ApiRequest, isObject, type JsonObject, type Ledger, NoAnswer } from "../../src/index.ts"
import { FORM, keyOf, responseOf, serverOf, type Timeline } from "./harness.ts"

const CRASH_POINTS = ["before claim", "after claim", "before send", "after send", "after settle"] as const

const attempts = fc.record({
  kind: fc.constantFrom("ask", "accept", "accept", "accept", "decline"),
  /** One room is a plain call, and several are a plan of several steps. */
  rooms: fc.oneof(fc.tuple(fc.nat(2)), fc.uniqueArray(fc.nat(2), { minLength: 2, maxLength: 3 })),
  /** The request, counted from 0, from which on the API misbehaves and the process may crash. */
  from: fc.nat(1),
  /** Counted back from the latest question, so that the same one is often raced and replayed. */
  question: fc.nat(2),
  crash: fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, fc.constantFrom(...CRASH_POINTS)),
  api: fc.constantFrom(204, 204, 204, 409, 503, "reset", "refused"),
  pauses: fc.array(fc.nat(3), { minLength: 5, maxLength: 5 }),
})
type Attempt = typeof attempts extends fc.Arbitrary<infer A> ? A : never

const rounds = fc.record({
  attempts: fc.array(attempts, { minLength: 2, maxLength: 5 }),
  rotates: fc.nat(5).map((roll) => roll === 0),
  minutes: fc.constantFrom(0, 0, 0, 0, 1, 11, 62),
})
type Round = typeof rounds extends fc.Arbitrary<infer A> ? A : never

interface Question {
  readonly asked: JsonObject
  readonly rooms: ReadonlyArray<number>
  readonly askedAt: number
  readonly key: number
  readonly arrivals: Array<ApiRequest>
}

/** A process that lives for one attempt. Once it has crashed, it does nothing more. */
function replicaFor(
  attempt: Attempt,
  ledger: Ledger["Service"],
  key: number,
  arrive: (request: ApiRequest, isLost: boolean, isLast: boolean) => void,
) {
  let dead = false
  let answered = 0
  const pass = (point: (typeof CRASH_POINTS)[number]) =>
    Effect.gen(function* () {
      for (let turn = attempt.pauses[CRASH_POINTS.indexOf(point)] ?? 0; turn > 0; turn--)
        yield* Effect.yieldNow
      dead ||= attempt.crash === point && answered >= attempt.from
      if (dead) yield* Effect.die("crashed")
    })
  return serverOf({
    keys: [keyOf(key), keyOf(key - 1)],
    ledger: {
      ...ledger,
      claim: (claim) =>
        pass("before claim").pipe(Effect.andThen(ledger.claim(claim)), Effect.tap(pass("after claim"))),
      settle: (id, outcome) =>
        dead ? Effect.die("crashed") : Effect.andThen(ledger.settle(id, outcome), pass("after settle")),
    },
    api: Effect.fnUntraced(function* (request) {
      yield* pass("before send")
      const isFaulty = answered >= attempt.from
      const api = isFaulty ? attempt.api : 204
      const isLost = api === 503 || api === "reset" || (isFaulty && attempt.crash === "after send")
      if (api !== "refused") arrive(request, isLost, isLost || api !== 204)
      yield* pass("after send")
      answered++
      if (typeof api === "number") return yield* responseOf(api)
      return yield* new NoAnswer({ message: api, mayHaveArrived: api === "reset" })
    }),
  })
}

async function play({ ledger, advance }: Timeline, script: ReadonlyArray<Round>): Promise<number> {
  const firstRoom = randomInt(2 ** 40)
  const questions: Array<Question> = []
  const faults: Array<string> = []
  const declined = new Set<Question>()
  /** For each room, when a write arrived that no process saw the end of. */
  const inDoubt = new Map<number, number>()
  let [minute, key] = [0, 1]

  async function act(attempt: Attempt): Promise<void> {
    const question = attempt.kind === "ask" ? undefined : questions.at(-1 - attempt.question)
    const rooms = question?.rooms ?? attempt.rooms.map((room) => firstRoom + room)
    const [args, name] = rooms.length > 1 ? [{ rooms }, "delete_rooms"] : [{ room: rooms[0] }, "delete_room"]
    let hasStopped = false
    const replica = replicaFor(attempt, ledger, key, (request, isLost, isLast) => {
      if (!question || attempt.kind !== "accept") return void faults.push("sent without a yes")
      const room = rooms[question.arrivals.length] ?? NaN
      if (question.arrivals.some(({ path }) => path === request.path)) faults.push("sent twice")
      else if (request.path !== `/rooms/${room}`) faults.push("sent altered or out of order")
      question.arrivals.push(request)
      if (hasStopped) faults.push("sent after a stop")
      if (minute - question.askedAt >= 10) faults.push("sent after expiry")
      if (key - question.key > 1) faults.push("sent under a retired key")
      const warned = JSON.stringify(question.asked.preview).includes("MAY ALREADY HAVE RUN")
      if (minute - (inDoubt.get(room) ?? -Infinity) < 60 && !warned) faults.push("sent past a block")
      inDoubt.delete(room)
      if (isLost) inDoubt.set(room, minute)
      hasStopped = isLast
    })
    if (question) {
      const { outcome } = await replica.answer(
        question.asked,
        attempt.kind === "accept" ? "yes" : "no",
        args,
        name,
      )
      if (isObject(outcome) && outcome.state === "declined") declined.add(question)
    } else {
      const asked = await replica.call(args, { name, reach: { ...FORM, showsAll: true } })
      if (asked.kind === "form") questions.push({ asked, rooms, askedAt: minute, key, arrivals: [] })
    }
    await replica.runtime.dispose()
  }

  for (const round of script) {
    await Promise.all(round.attempts.map(act))
    if (round.rotates) key++
    if (round.minutes > 0) await advance(round.minutes * 60_000)
    minute += round.minutes
  }

  expect(faults).toEqual([])
  expect([...declined].flatMap(({ arrivals }) => arrivals)).toEqual([])
  const arrivals = questions.flatMap((question) => question.arrivals)
  for (const { headers } of arrivals) {
    const entry = await Effect.runPromise(ledger.find(headers["idempotency-key"]?.replaceAll("-", "") ?? ""))
    expect(entry?.state === "failed" ? entry.status : entry?.state).toBeOneOf([
      409,
      "succeeded",
      "unknown",
      "dispatched",
    ])
  }
  return arrivals.length
}

/** Plays seeded random histories on one ledger, and throws if one breaks the promise. Gives the number of writes. */
export async function checkModel(timeline: Timeline, histories: number): Promise<number> {
  let writes = 0
  await fc.assert(
    fc.asyncProperty(fc.array(rounds, { minLength: 8, maxLength: 12 }), async (script) => {
      writes += await play(timeline, script)
    }),
    { seed: 3, numRuns: histories, endOnFailure: true },
  )
  return writes
}
