import type { CredentialPlacement } from "@countersign/core"
import type { Redact } from "../model/answer/reply.ts"
import type { OpenApiDocument } from "../model/Document.ts"
import type { Operation } from "../model/Operation.ts"
import type { RequestSettings } from "../model/request/build.ts"
import type { Destination } from "../model/servers.ts"

/** What the tools of one document share. */
export interface Api extends Pick<RequestSettings, "headerArguments" | "filled" | "routes"> {
  readonly document: OpenApiDocument
  /** The origins to which a redirect or a `Link` is followed. */
  readonly origins: ReadonlyArray<string>
  /** Throws when no base URL is known. */
  destinationOf(operation: Operation): Destination
  placementOf(operation: Operation): CredentialPlacement | undefined
  redactionOf(operation: Operation): Redact | undefined
  /** The GET of this path, if it reads and has a tool. */
  readerOf(path: string): Operation | undefined
}
