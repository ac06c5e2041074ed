import type { CredentialPlacement, Upstream } from "@countersign/core"
import type { FolderOptions } from "../files/Folder.ts"
import type { OpenApiDocument } from "../model/Document.ts"
import type { Operation } from "../model/Operation.ts"
import type { RequestSettings } from "../model/request/build.ts"
import type { Destination } from "../model/servers.ts"

/** What the tools of one document share. */
export interface Api extends Pick<RequestSettings, "headerArguments" | "filled" | "routes"> {
  /** Its key among several. */
  readonly name: string | undefined
  readonly document: OpenApiDocument
  /** Set when a call may send local files. */
  readonly folder?: FolderOptions | undefined
  /** Set when a profile has chosen the settings, so that no message advises a change to them. */
  readonly isProfiled: boolean
  readonly problemFields: ReadonlyArray<string> | undefined
  /** Those that have a tool. */
  readonly operations: ReadonlyArray<Operation>
  /** These two throw when no base URL is known. */
  upstream(): Upstream
  destinationOf(operation: Operation): Destination
  placementOf(operation: Operation): CredentialPlacement | undefined
}
