import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { HttpApiSchemaError } from "effect/http-api/HttpApiError"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import { newId } from "./storage/newId.ts"

export const problemType = "application/problem+json"

/** A refusal, as an RFC 9457 problem body. */
export class Problem extends Schema.Error<Problem>("Problem")({
  status: Schema.Int,
  code: Schema.String,
  detail: Schema.String,
  errors: Schema.optionalKey(Schema.Array(Schema.Struct({ field: Schema.String, message: Schema.String }))),
  request_id: Schema.optionalKey(Schema.String),
}) {}

export const forbidden = (detail: string): Problem =>
  new Problem({ status: 403, code: "auth.forbidden", detail })

export const conflict = (code: string, detail: string): Problem => new Problem({ status: 409, code, detail })

const invalidFields = (errors: NonNullable<Problem["errors"]>) =>
  new Problem({
    status: 422,
    code: "request.invalid",
    detail: errors.map(({ field, message }) => `${field}: ${message}`).join("; "),
    errors,
  })

export const invalid = (field: string, message: string): Problem => invalidFields([{ field, message }])

export function problemResponse(
  { status, code, detail, errors = [] }: Problem,
  request_id: string = newId("req"),
): HttpServerResponse.HttpServerResponse {
  const headers = status === 401 ? { "www-authenticate": "Bearer" } : {}
  const body = { status, code, detail, errors, request_id }
  return HttpServerResponse.jsonUnsafe(body, { status, headers, contentType: problemType })
}

const formatIssue = SchemaIssue.makeFormatterStandardSchemaV1()

const fieldErrors = (error: HttpApiSchemaError) =>
  formatIssue(error.cause.issue).issues.map(({ path = [], message }) => ({
    field: path.map((step) => String(typeof step === "object" ? step.key : step)).join(".") || "body",
    message,
  }))

/** Any failure as a problem body. An unexpected one is logged under its request id, and not shown. */
export function answerFailure(
  cause: Cause.Cause<unknown>,
): Effect.Effect<HttpServerResponse.HttpServerResponse> {
  const error = Cause.squash(cause)
  if (error instanceof Problem) return Effect.succeed(problemResponse(error))
  if (HttpApiSchemaError.is(error) && error.kind !== "Body" && error.kind !== "ResponseHeaders")
    return Effect.succeed(problemResponse(invalidFields(fieldErrors(error))))
  const id = newId("req")
  const problem = new Problem({ status: 500, code: "internal", detail: "The request failed on the server." })
  return Effect.as(Effect.logError(`Request ${id} failed`, cause), problemResponse(problem, id))
}
