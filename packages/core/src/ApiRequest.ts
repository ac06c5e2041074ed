import * as Data from "effect/Data"
import type { Json } from "./json.ts"

export interface CredentialPlacement {
  readonly in: "header" | "query" | "cookie"
  readonly name: string
  /** `prefixed` puts `prefix`, or else `Bearer`, before a value that has no prefix of its own. */
  readonly as: "bearer" | "basic" | "prefixed" | "raw"
  readonly prefix?: string | undefined
  /** Basic is accepted too, so a `user:password` goes that way. */
  readonly orBasic?: boolean
}

export interface RequestBody {
  readonly bytes: Uint8Array
  /** The body as a preview shows it. */
  readonly shown: Json
  /** Whether `shown` is the body itself, as JSON. Such a body is the same in any order of its keys. */
  readonly isJson: boolean
}

/** Everything that will be sent, but for the credential. */
export interface ApiRequest {
  readonly method: string
  readonly origin: string
  /** With its query, already escaped. */
  readonly path: string
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>
  readonly body?: RequestBody | undefined
  /** A `rehearsal` is a declared dry run: a preview may send it, but like a write it is sent once. */
  readonly kind: "read" | "rehearsal" | "create" | "destructive"
  /** Absent when the credential must not go with this request. */
  readonly credential?: CredentialPlacement | undefined
  /** The origin is not the API's own, so nothing of the operator's goes with it either. */
  readonly foreign?: boolean
  readonly takesIfMatch?: boolean
  readonly takesIdempotencyKey?: boolean
}

/** A request's path, parted at its first question mark. */
export function splitQuery(path: string): [route: string, query: string] {
  const [route = "", query = ""] = path.split(/\?(.*)/s)
  return [route, query]
}

export const urlWithoutQuery = ({ origin, path }: ApiRequest): string => origin + splitQuery(path)[0]

export interface ApiResponse {
  readonly status: number
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string | undefined>>
  readonly body: Uint8Array
  /** Why the body is not whole. The status is still the API's word. */
  readonly incomplete?: string | undefined
  /** A credential was taken out of the body. */
  readonly scrubbed?: boolean
}

export const refusesCredential = (status: number | undefined): boolean => status === 401 || status === 403

/** No status came back. */
export class NoAnswer extends Data.TaggedError("NoAnswer")<{
  readonly message: string
  /** False only when we know that no byte left. */
  readonly mayHaveArrived: boolean
}> {}

/** A time on the `performance.now()` clock. */
export type Deadline = number

export const timeLeft = (deadline: Deadline): number => Math.max(0, deadline - performance.now())

const REQUEST_ID_HEADERS = [
  "x-request-id",
  "request-id",
  "x-github-request-id",
  "x-amzn-requestid",
  "audit-id",
]

export const requestIdOf = ({ headers }: ApiResponse): string | undefined =>
  REQUEST_ID_HEADERS.map((name) => headers[name])
    .find((id) => id !== undefined)
    ?.slice(0, 200)
