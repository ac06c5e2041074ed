import { LedgerUnavailable } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import type { SqlError } from "effect/sql/SqlError"

const STATEMENT_SECONDS = 5

/** The statement met a rival and was rolled back whole. Run again, it sees what the rival wrote. */
const lostRace = ({ reason }: SqlError): boolean =>
  reason._tag === "UniqueViolation" || reason._tag === "SerializationError" || reason._tag === "DeadlockError"

const AFTER_LOST_RACE = { while: lostRace, schedule: Schedule.jittered(Schedule.exponential(2, 1.5)) }

/** Runs one statement as its own transaction, in bounded time. */
export type Store = <A>(statement: Effect.Effect<A, SqlError>) => Effect.Effect<A, LedgerUnavailable>

/**
 * Each statement gets a fiber of its own. So it never joins a transaction of the caller's, and the caller need
 * not wait while the driver tries to cancel it on a server that hangs. PgBouncer refuses `statement_timeout`.
 */
export const makeStore: Effect.Effect<Store, never, Scope.Scope> = Effect.map(
  FiberSet.makeRuntime(),
  (fork) => (statement) =>
    Effect.suspend(() => {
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
)

const unavailable = (how: string) => new LedgerUnavailable({ message: `The database ${how}.` })
