import * as Effect from "effect/Effect"
import { group } from "effect/http-api/HttpApiBuilder"
import * as Layer from "effect/Layer"
import { Api } from "../contract/Api.ts"
import { revise } from "../storage/query.ts"
import { properties, rates, roomTypes, units } from "../storage/Resource.ts"
import { availabilityAt, checkDates, quote } from "./bookingRules.ts"
import { findTagged, findUnchanged } from "./versions.ts"

export const layerInventory = Layer.mergeAll(
  group(Api, "properties", (handlers) =>
    handlers.handleAll({
      list: ({ query }) => properties.list(query),
      get: ({ params }) => properties.find(params.id),
    }),
  ),
  group(Api, "roomTypes", (handlers) => handlers.handle("list", ({ query }) => roomTypes.list(query))),
  group(Api, "rates", (handlers) => handlers.handle("list", ({ query }) => rates.list(query))),
  group(Api, "units", (handlers) =>
    handlers.handleAll({
      list: ({ query }) => units.list(query),
      get: ({ params }) => findTagged(units, params.id),
    }),
  ),
  group(Api, "housekeeping", (handlers) =>
    handlers.handleAll({
      listTasks: ({ query }) => units.list({ ...query, housekeeping_status: "dirty" }),
      setStatus: Effect.fnUntraced(function* ({ params: { id }, payload }) {
        yield* findUnchanged(units, id)
        yield* revise("units", id, { housekeeping_status: payload.status })
        return yield* findTagged(units, id)
      }),
    }),
  ),
  group(Api, "availability", (handlers) =>
    handlers.handle(
      "search",
      Effect.fnUntraced(function* ({ query: { property_id, adults = 1, children = 0, ...dates } }) {
        yield* checkDates(property_id, dates)
        const types = yield* availabilityAt(property_id, dates)
        return { data: types.filter(({ max_guests }) => max_guests >= adults + children) }
      }),
    ),
  ),
  group(Api, "quotes", (handlers) =>
    handlers.handle("create", ({ payload }) => quote({ children: 0, ...payload })),
  ),
)
