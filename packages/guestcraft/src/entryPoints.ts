import {
  type CountersignHandler,
  type CountersignServers,
  createCountersignHandler,
  createCountersignServers,
  toolCatalog as catalogOf,
} from "@countersign/library"
import type { Assumptions } from "./assumptions.ts"
import { conventions } from "./conventions.ts"
import { dialectOf } from "./Dialect.ts"
import {
  type GuestCraftHandlerOptions,
  type GuestCraftServerOptions,
  httpProfile,
  oneCallerProfile,
} from "./profile.ts"

/** One caller's servers, for the SDK's `serveStdio` or any other transport. Throws `InvalidSettings`. */
export const createGuestCraftMcpServers = (options: GuestCraftServerOptions): CountersignServers =>
  createCountersignServers(oneCallerProfile(options))

/** The endpoint, to mount in an application's server. Throws `InvalidSettings`. */
export const createGuestCraftMcpHandler = (options: GuestCraftHandlerOptions): CountersignHandler =>
  createCountersignHandler(httpProfile(options))

/** The tools of a document's operations, and the operations that get none. It is pure. */
export const toolCatalog = (
  document: object | string,
  options: { readonly assumptions?: Assumptions | undefined } = {},
): ReturnType<typeof catalogOf> => catalogOf(document, conventions(dialectOf(options.assumptions)))
