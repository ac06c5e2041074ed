import { randomBytes } from "node:crypto"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import * as HttpRouter from "effect/http/HttpRouter"
import * as HttpServer from "effect/http/HttpServer"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Redacted from "effect/Redacted"
import { SqlClient } from "effect/sql/SqlClient"
import { Now } from "./calendar.ts"
import { Api } from "./contract/Api.ts"
import { layerAccount } from "./handlers/account.ts"
import { layerFrontDesk } from "./handlers/frontDesk.ts"
import { layerGuard } from "./handlers/guard.ts"
import { layerInventory } from "./handlers/inventory.ts"
import { layerReports } from "./handlers/reports.ts"
import { layerReservationRooms } from "./handlers/reservationRooms.ts"
import { type Principal, VerifiedPrincipal } from "./Principal.ts"
import { Problem, problemResponse } from "./Problem.ts"
import { type Credentials, resolveCredential, seedCredentials } from "./storage/credentials.ts"
import { type DatabaseOptions, layerDatabase, migrate } from "./storage/database.ts"

export interface HotelOptions extends DatabaseOptions {
  /** The clock behind each property's today, and behind the dates of the seeded bookings. */
  readonly now?: (() => Date) | undefined
  /** At least 32 characters, and random by default. Processes that share a database must share it. */
  readonly secret?: string | undefined
}

export interface Hotel {
  /** The API under `/api/v1`, for whoever the request's credential names. */
  readonly fetch: (request: Request) => Promise<Response>
  /** The API for a principal that is already verified. A credential in the request is ignored. */
  readonly fetchAs: (principal: Principal) => (request: Request) => Promise<Response>
  /** Who a credential names, or `undefined` if it is unknown or revoked. */
  readonly resolveCredential: (credential: string) => Promise<Principal | undefined>
  readonly credentials: Credentials
  readonly secret: Redacted.Redacted
  /** The hotel's own connection, which stays open until `close`. */
  readonly layerSql: Layer.Layer<SqlClient>
  readonly close: () => Promise<void>
}

const minSecretLength = 32

const noRoute = new Problem({
  status: 404,
  code: "route.not_found",
  detail: "No operation has this method and path. They are listed at /api/v1/openapi.json.",
})

const layerRoutes = HttpApiBuilder.layer(Api, { openapiPath: "/api/v1/openapi.json" }).pipe(
  Layer.merge(
    HttpRouter.add(
      "*",
      "*",
      Effect.sync(() => problemResponse(noRoute)),
    ),
  ),
  Layer.provide([layerAccount, layerInventory, layerFrontDesk, layerReservationRooms, layerReports]),
  Layer.provide([layerGuard, HttpServer.layerServices]),
)

/** Opens the database, migrates and seeds it, and gives the API without listening. */
export async function openHotel(options: HotelOptions = {}): Promise<Hotel> {
  const { now = () => new Date(), secret = randomBytes(32).toString("base64url") } = options
  if (secret.length < minSecretLength)
    throw new Error(`The secret needs at least ${minSecretLength} characters.`)

  const runtime = ManagedRuntime.make(
    Layer.mergeAll(layerDatabase(options), Layer.succeed(Now, now), Layer.succeed(Logger.LogToStderr, true)),
  )
  const credentials = await runtime
    .runPromise(Effect.andThen(migrate, seedCredentials(secret)))
    .catch(async (error) => {
      await runtime.dispose()
      throw error
    })
  const services = await runtime.context()
  const api = HttpRouter.toWebHandler(Layer.provideMerge(layerRoutes, Layer.succeedContext(services)), {
    disableLogger: true,
  })
  return {
    fetch: (request) => api.handler(request),
    fetchAs: (principal) => (request) => api.handler(request, Context.make(VerifiedPrincipal, principal)),
    resolveCredential: (credential) => runtime.runPromise(resolveCredential(credential)),
    credentials,
    secret: Redacted.make(secret),
    layerSql: Layer.succeed(SqlClient, Context.get(services, SqlClient)),
    close: () => api.dispose().finally(() => runtime.dispose()),
  }
}
