import { defineTool, type OwnTool } from "countersign"
import { z } from "zod"

export const deleteOrders: OwnTool = defineTool({
  name: "delete_orders",
  description: "Deletes several orders.",
  effect: "delete",
  input: z.object({ ids: z.array(z.int()) }),
  calls: ["deleteOrder"],
  writes: ({ ids }) => ids.map((id) => ({ operation: "deleteOrder", args: { path: { id } } })),
  async handler({ ids }, { api }) {
    for (const id of ids) await api.call("deleteOrder", { path: { id } })
    return { deleted: ids.length }
  },
})
