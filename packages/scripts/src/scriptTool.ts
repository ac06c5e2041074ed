import { type FlatSchema, lazyRead, type Tool } from "@countersign/core"

const SCHEMA: FlatSchema = {
  type: "object",
  properties: {
    code: { type: "string", description: "The body of an async function, in JavaScript or TypeScript" },
  },
  required: ["code"],
  additionalProperties: false,
}

const READING =
  "Runs a script that calls many operations. `await api.<name>({path, query, body})` gives the answer's whole body, " +
  "and throws on an API error (error.status). A list is one page unless you add `pages: 50`. " +
  "You get only what it returns or logs."

const WRITING =
  " Writes are not sent: they become one plan for apply_plan. So read first, then write. " +
  "A write gives a placeholder, whose fields (made.id) can only be whole arguments of later writes, or be returned."

/** Its sandbox is loaded at the first call. */
export const scriptTool = (writes: boolean): Tool => ({
  name: "run_script",
  title: "Run a script",
  description: writes ? READING + WRITING : READING,
  ...lazyRead(SCHEMA, async () => (await import("./runScript.ts")).runScript),
})
