import * as HttpApi from "effect/http-api/HttpApi"
import * as OpenApi from "effect/http-api/OpenApi"
import { about, apiKeys, instance, workspaces } from "./account.ts"
import { folios, guests, payments, reports, reservationRooms, reservations } from "./frontDesk.ts"
import { availability, housekeeping, properties, quotes, rates, roomTypes, units } from "./inventory.ts"
import { Guard, securitySchemes } from "./Operation.ts"

// A misspelt filter or field is refused, where ignoring it would give a wrong answer.
const strict = { errors: "all", onExcessProperty: "error" } as const

export class Api extends HttpApi.make("hotel")
  .add(instance, workspaces, apiKeys)
  .add(properties, roomTypes, units, housekeeping, rates, availability, quotes)
  .add(guests, reservations, reservationRooms, folios, payments, reports)
  .middleware(Guard)
  .prefix("/api/v1")
  .annotate(HttpApi.QueryParseOptions, strict)
  .annotate(HttpApi.PayloadParseOptions, strict)
  .annotateMerge(
    OpenApi.annotations({
      title: about.name,
      version: about.api_revision,
      description:
        "A small hotel management API that follows GuestCraft's conventions. It is not GuestCraft.",
      servers: [{ url: "/" }],
      transform: (document) => ({ ...document, components: { ...document.components, securitySchemes } }),
    }),
  ) {}
