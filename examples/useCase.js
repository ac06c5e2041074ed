import { apiKeyAuthenticator, defineAuth, startCountersign, ToolRefused } from "countersign"
import { z } from "zod"

const notes = new Map([["welcome", { owner: "team-a", text: "Hello" }]])

const auth = defineAuth({
  authenticators: {
    key: apiKeyAuthenticator({
      lookup: (key) => (key === process.env.API_KEY ? { principal: "team-a" } : undefined),
    }),
  },
})

const deleteNote = auth.defineTool({
  name: "delete_note",
  description: "Deletes one of your notes.",
  effect: "delete",
  input: z.object({ id: z.string() }),
  handler({ id }, { principal }) {
    if (notes.get(id)?.owner !== principal) throw new ToolRefused({ message: "You have no such note." })
    return { deleted: notes.delete(id) }
  },
})

await startCountersign({ auth, tools: [deleteNote], port: Number(process.env.PORT ?? 3100) })
