import { defineTool, type OwnTool } from "@countersign/library"
import * as Effect from "effect/Effect"
import * as z from "zod"
import type { Dialect } from "../Dialect.ts"
import { Desk } from "./Desk.ts"
import { property_id, workspace_id } from "./inputs.ts"

export const roomStatus = (dialect: Dialect): OwnTool =>
  defineTool({
    name: "room_status",
    title: "The status of every room",
    description:
      "Which rooms are occupied, and which are clean, dirty or out of order. An occupied room has a housekeeping status too.",
    effect: "read",
    input: z.object({ property_id, workspace_id }),
    calls: [dialect.operation("units.list")],
    handler: Effect.fnUntraced(function* ({ property_id, workspace_id }, { api }) {
      const desk = new Desk(dialect, api, workspace_id)
      const units = (yield* desk.list("unit", "units.list", { property_id })).map((unit) => ({
        ...unit,
        housekeeping_status: dialect.ourValue(unit.housekeeping_status),
      }))
      const having = (status: string) => units.filter((unit) => unit.housekeeping_status === status).length
      const counts = {
        total: units.length,
        occupied: units.filter((unit) => unit.occupied).length,
        clean: having("clean"),
        dirty: having("dirty"),
        out_of_order: having("out_of_order"),
      }
      return { counts, ...desk.completeness, units }
    }),
  })
