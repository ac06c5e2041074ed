import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import * as Schema from "effect/Schema"
import { Caller } from "../Principal.ts"
import { invalid, Problem } from "../Problem.ts"
import { insert, select } from "../storage/query.ts"

const StoredAnswer = Schema.Struct({
  fingerprint: Schema.String,
  status: Schema.Int,
  etag: Schema.NullOr(Schema.String),
  body: Schema.String,
})

const replay = ({ status, etag, body }: typeof StoredAnswer.Type) =>
  HttpServerResponse.text(body, {
    status,
    contentType: "application/json",
    headers: { etag: etag ?? undefined, "idempotent-replayed": "true" },
  })

/** Runs a write once for each `Idempotency-Key`. The answer commits with the write, so a refusal uses no key. */
export const idempotent = Effect.fnUntraced(function* <E, R>(
  write: Effect.Effect<HttpServerResponse.HttpServerResponse, E, R>,
) {
  const request = yield* HttpServerRequest
  const key = request.headers["idempotency-key"]
  if (key === undefined) return yield* write
  if (key === "" || key.length > 255) return yield* invalid("Idempotency-Key", "Expected 1 to 255 characters")

  const { id, workspaceId } = yield* Caller
  const sent = `${request.method} ${request.url}\n${yield* request.text}`
  const fingerprint = createHash("sha256").update(sent).digest("hex")
  const [earlier] = yield* select(
    StoredAnswer,
    (sql) => sql`
      select * from idempotent_answers
      where workspace_id = ${workspaceId} and principal_id = ${id} and key = ${key}`,
  )
  if (earlier?.fingerprint === fingerprint) return replay(earlier)
  if (earlier !== undefined) {
    const detail = "This Idempotency-Key was used for a different request. Send a new key."
    return yield* new Problem({ status: 422, code: "idempotency.key_reused", detail })
  }

  const response = yield* write
  yield* insert("idempotent_answers", {
    workspace_id: workspaceId,
    principal_id: id,
    key,
    fingerprint,
    status: response.status,
    etag: response.headers.etag ?? null,
    body: yield* Effect.promise(() => HttpServerResponse.toWeb(response).text()),
  })
  return response
})
