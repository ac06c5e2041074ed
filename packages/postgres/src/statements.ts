import { LedgerUnavailable } from "@countersign/core"
import type { Database, Statement } from "@countersign/sql"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"

const STATEMENT_SECONDS = 5

/** The statement met a rival and was rolled back whole. Run again, it sees what the rival wrote. */
const lostRace = ({ reason }: SqlError): boolean =>
  reason._tag === "UniqueViolation" || reason._tag === "SerializationError" || reason._tag === "DeadlockError"

const AFTER_LOST_RACE = { while: lostRace, schedule: Schedule.jittered(Schedule.exponential(2, 1.5)) }

const unavailable = (how: string) => new LedgerUnavailable({ message: `The database ${how}.` })

/**
 * Each statement gets a fiber of its own. So it never joins a transaction of the caller's, and the caller need
 * not wait while the driver tries to cancel it on a server that hangs. PgBouncer refuses `statement_timeout`.
 */
export const makeDatabase: Effect.Effect<Database, never, SqlClient | Scope.Scope> = Effect.gen(function* () {
  const [sql, fork] = [yield* SqlClient, yield* FiberSet.makeRuntime()]
  return {
    placeholder: (number) => `$${number}`,
    now: "date_trunc('milliseconds', statement_timestamp())",
    millisecond: "interval '1 millisecond'",
    time: (milliseconds) => new Date(milliseconds),
    // A claim that a crash of the server could undo would let its confirmation be used again.
    prunedAtOnce: 1000,
    durably:
      "case when current_setting('synchronous_commit') = 'off' then set_config('synchronous_commit', 'on', true) end",
    run: <Result extends object>({ text, values }: Statement) =>
      Effect.suspend(() => {
        const statement = sql.unsafe<Result>(text, values)
        const fiber = fork(Effect.retry(statement, AFTER_LOST_RACE))
        return Fiber.join(fiber).pipe(
          Effect.mapError(({ message }) => unavailable(`failed (${message})`)),
          Effect.timeoutOrElse({
            duration: `${STATEMENT_SECONDS} seconds`,
            orElse: () => Effect.fail(unavailable(`gave no answer in ${STATEMENT_SECONDS} seconds`)),
          }),
          Effect.onError(() => Effect.sync(() => fiber.interruptUnsafe())),
        )
      }),
  }
})
