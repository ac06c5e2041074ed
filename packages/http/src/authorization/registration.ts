// A client's registration is sealed into its id. So strangers can fill no table, and no client is ever forgotten.
import { isList, type JsonObject, type Safe, type Stored } from "@countersign/core"
import { textOf } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import type { AdapterPayload } from "oidc-provider"

const CONTEXT = "registered client"
/** An id travels in URLs, so what it holds must be short. */
export const MOST_REGISTERED_CHARACTERS = 2000

const KEPT = ["client_name", "redirect_uris", "token_endpoint_auth_method"]

const only = (metadata: JsonObject, keys: ReadonlyArray<string>): JsonObject =>
  Object.fromEntries(Object.entries(metadata).filter(([key, value]) => keys.includes(key) && value !== null))

/** The library takes any scheme but http for an application's own. These would cross a network. */
const NETWORK_SCHEME = /^\s*(ftps?|wss?):/i

function taken(metadata: JsonObject, keys: ReadonlyArray<string>): JsonObject {
  const { redirect_uris: uris } = metadata
  const redirect_uris = isList(uris) ? uris.filter((uri) => !NETWORK_SCHEME.test(textOf(uri) ?? "")) : uris
  return only({ ...metadata, redirect_uris }, keys)
}

/** What we take of a request to register, and nothing if that is too long. */
export function registrationOf(asked: JsonObject): JsonObject | undefined {
  const kept = taken(asked, KEPT)
  return JSON.stringify(kept).length <= MOST_REGISTERED_CHARACTERS ? kept : undefined
}

/** The answer to a registration, with an id that holds it. */
export const sealClient = (safe: Safe["Service"], registered: JsonObject): Stored<JsonObject> =>
  Effect.map(safe.lock(only(registered, [...KEPT, "client_secret"]), CONTEXT), (client_id) => ({
    ...registered,
    client_id,
  }))

export const openClient = (safe: Safe["Service"], client_id: string): Stored<AdapterPayload | undefined> =>
  Effect.map(safe.unlock<AdapterPayload>(client_id, CONTEXT), (kept) => kept && { ...kept, client_id })

/** What we go by of any client, registered or described by a document. No other address in it is ever fetched. */
export function asPublicAssistant(metadata: JsonObject): JsonObject {
  const { token_endpoint_auth_methods_supported: methods } = metadata
  const canBePublic = isList(methods) && methods.includes("none")
  return {
    ...taken(metadata, ["client_id", ...KEPT]),
    ...(canBePublic && { token_endpoint_auth_method: "none" }),
  }
}
