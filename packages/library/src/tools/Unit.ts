import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"

/** The services that were built for one request. An Effect can also just yield them. */
export interface Unit<Services> {
  get<Identifier extends Services, Service>(key: Context.Key<Identifier, Service>): Service
}

export const unitOf = <Services>(context: Context.Context<never>): Unit<Services> => ({
  get: (key) => Context.getUnsafe(context, key),
})

/** Names a service, for code that does not otherwise use Effect. */
export const serviceKey = <Service>(name: string): Context.Service<Service, Service> =>
  Context.Service<Service>(name)

export interface Lifetime<Service> {
  readonly acquire: () => Service | Promise<Service>
  /** `succeeded` says whether to commit or to roll back. If it throws, the call's outcome is unknown. */
  readonly release?: (service: Service, succeeded: boolean) => unknown
}

/** A service that lives for one request, such as a transaction. */
export const perRequest = <Identifier, Service>(
  key: Context.Key<Identifier, Service>,
  { acquire, release }: Lifetime<NoInfer<Service>>,
): Layer.Layer<Identifier> =>
  Layer.effect(
    key,
    Effect.acquireRelease(
      Effect.promise(async () => acquire()),
      (service, exit) => Effect.promise(async () => release?.(service, Exit.isSuccess(exit))),
    ),
  )
