import { createGuestCraftMcpHandler } from "@countersign/guestcraft"
import {
  type CountersignHandler,
  defineAuth,
  type Fetch,
  functionAuthenticator,
  type JsonObject,
  jwtAuthenticator,
} from "@countersign/library"
import { layerPostgresLedger } from "@countersign/postgres"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import type { Hotel, HotelOptions } from "./Hotel.ts"
import { frontDeskPermissions, type Principal } from "./Principal.ts"

export const MCP_PATH = "/api/mcp"

export interface McpOptions extends Pick<HotelOptions, "now"> {
  /** An OAuth issuer whose JWT access tokens are accepted beside the hotel's keys. Its users are the staff of `ws_coast`. */
  readonly issuer?: string | undefined
}

const asFetch =
  (handle: Hotel["fetch"]): Fetch =>
  (url, init) =>
    handle(new Request(url, init))

/** A token does what its scopes name, as far as the staff may. */
function staffMember({ iss, sub, client_id, scope }: JsonObject): Principal {
  const granted = typeof scope === "string" ? scope.split(" ") : []
  return {
    id: JSON.stringify([iss, sub, client_id]),
    kind: "application",
    workspaceIds: ["ws_coast"],
    permissions: frontDeskPermissions.filter((permission) => granted.includes(permission)),
    propertyIds: null,
  }
}

/** Countersign inside the hotel. It holds no credential: each call reaches the API in process, as its caller. */
export function mcpEndpoint(hotel: Hotel, url: string, { issuer, now }: McpOptions): CountersignHandler {
  const connect = (principal: Principal) => ({ fetch: asFetch(hotel.fetchAs(principal)) })
  const key = functionAuthenticator(async ({ headers }) => {
    const bearer = /^Bearer +(gc_\S+)$/i.exec(headers.get("authorization") ?? "")?.[1]
    const principal = bearer === undefined ? undefined : await hotel.resolveCredential(bearer)
    if (principal?.kind !== "apiKey" && principal?.kind !== "organizationToken") return undefined
    return { ...connect(principal), binding: principal.id, name: principal.id }
  })
  const withOAuth = (issuers: ReadonlyArray<string>) => ({
    protectedResource: { resource: url + MCP_PATH, issuers },
    auth: defineAuth({
      authenticators: {
        key,
        token: jwtAuthenticator({ issuers, principal: staffMember, upstream: { connect } }),
      },
    }),
  })
  return createGuestCraftMcpHandler({
    baseUrl: url,
    path: MCP_PATH,
    fetch: asFetch(hotel.fetch),
    now,
    confirmations: {
      secret: Redacted.value(hotel.secret),
      ledger: Layer.provide(layerPostgresLedger, hotel.layerSql),
    },
    ...(issuer === undefined ? { auth: key } : withOAuth([issuer])),
  })
}
