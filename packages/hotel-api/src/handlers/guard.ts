import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { HttpServerRequest, ParsedSearchParams } from "effect/http/HttpServerRequest"
import * as Layer from "effect/Layer"
import { SqlClient } from "effect/sql/SqlClient"
import { Guard, Operation, sessionCookie } from "../contract/Operation.ts"
import { Caller, type Principal, VerifiedPrincipal } from "../Principal.ts"
import { answerFailure, forbidden, Problem } from "../Problem.ts"
import { resolveCredential } from "../storage/credentials.ts"
import { idempotent } from "./idempotent.ts"

const nobody: Principal = { id: "", kind: "application", workspaceIds: [], permissions: [], propertyIds: [] }

const authenticate = Effect.gen(function* () {
  const verified = yield* VerifiedPrincipal
  if (verified !== undefined) return verified
  const { headers, cookies } = yield* HttpServerRequest
  const bearer = headers.authorization?.match(/^Bearer +(\S+)$/iu)?.[1]
  const credential = bearer ?? cookies[sessionCookie]
  const principal = credential === undefined ? undefined : yield* resolveCredential(credential)
  // A session comes only as a cookie, and nothing else does.
  if (principal !== undefined && (principal.kind === "session") === (bearer === undefined)) return principal
  const detail = "Send a valid credential as Authorization: Bearer."
  return yield* new Problem({ status: 401, code: "auth.unauthenticated", detail })
})

const chooseWorkspace = Effect.fnUntraced(function* ({ workspaceIds }: Principal) {
  const { headers } = yield* HttpServerRequest
  const id = headers["guestcraft-workspace-id"] ?? (workspaceIds.length === 1 ? workspaceIds[0] : undefined)
  if (id === undefined) {
    const detail = `Name a workspace in GuestCraft-Workspace-Id: ${workspaceIds.join(" or ")}.`
    return yield* new Problem({ status: 400, code: "workspace.required", detail })
  }
  return workspaceIds.includes(id) ? id : yield* forbidden("This credential does not reach that workspace.")
})

const admit = Effect.fnUntraced(function* ({ schemes, permissions, headers }: Operation["Service"]) {
  if (schemes.length === 0) return { ...nobody, workspaceId: null }
  const principal = yield* authenticate
  if (!schemes.includes(principal.kind === "application" ? "apiKey" : principal.kind))
    return yield* forbidden(`This operation takes another kind of credential: ${schemes.join(" or ")}.`)
  if (!permissions.some((permission) => principal.permissions.includes(permission)))
    return yield* forbidden(`This operation requires the permission ${permissions.join(" or ")}.`)
  const workspaceId = headers.includes("GuestCraft-Workspace-Id") ? yield* chooseWorkspace(principal) : null
  return { ...principal, workspaceId }
})

/**
 * The writes of one workspace take turns, across processes, each in a transaction. So what a handler checks
 * (a free room, a version, a balance, an unused idempotency key) still holds when it writes.
 */
const inTurn = Effect.fnUntraced(function* <A, E, R>(write: Effect.Effect<A, E, R>) {
  const sql = yield* SqlClient
  const { workspaceId } = yield* Caller
  // The body is read (and kept) first, so that a slow sender holds up nobody.
  yield* (yield* HttpServerRequest).text
  const lock = sql`select id from workspaces where id = ${workspaceId} for no key update`
  return yield* sql.withTransaction(Effect.andThen(lock, write))
})

const notJson = new Problem({
  status: 415,
  code: "request.unsupported_media_type",
  detail: "Send the body as application/json.",
})

export const layerGuard = Layer.effect(
  Guard,
  Effect.map(SqlClient, (sql) =>
    Guard.of((handler, { endpoint }) => {
      const operation = Context.getUnsafe(endpoint.annotations, Operation)
      // HttpApi answers a wrong media type itself, in plain text.
      const handle = Effect.filterOrFail(
        handler,
        ({ status }) => status !== 415,
        () => notJson,
      )
      return Effect.gen(function* () {
        if (operation.effect === "read") return yield* handle
        // A dry run leaves its key unused, for the real call.
        const dryRun = (yield* ParsedSearchParams).validate_only === "true"
        return yield* inTurn(
          operation.headers.includes("Idempotency-Key") && !dryRun ? idempotent(handle) : handle,
        )
      }).pipe(
        Effect.provideServiceEffect(Caller, admit(operation)),
        Effect.provideService(SqlClient, sql),
        Effect.catchCause(answerFailure),
      )
    }),
  ),
)
