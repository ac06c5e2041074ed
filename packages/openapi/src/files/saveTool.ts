import { checkFlat, type FlatSchema, OPEN_READ, type Tool } from "@countersign/core"
import * as Effect from "effect/Effect"
import type { FolderOptions } from "./Folder.ts"

export const SAVE_TOOL = "save_answer"

const SCHEMA: FlatSchema = {
  type: "object",
  properties: {
    name: { type: "string", description: "An operation that reads" },
    arguments: { type: "object", additionalProperties: true },
    file: { type: "string", description: "A new file's path within the folder" },
    reveal: { type: "boolean" },
  },
  required: ["name", "file"],
  additionalProperties: false,
}

export const saveTool = (folder: FolderOptions): Tool => ({
  name: SAVE_TOOL,
  title: "Save an answer",
  description:
    "Saves a read's whole answer, such as a download, in the user's shared folder. Overwrites nothing.",
  ...OPEN_READ,
  effect: "create",
  idempotent: false,
  confirmed: "sometimes",
  inputSchema: () => SCHEMA,
  prepare: (args, context) =>
    checkFlat(SCHEMA, args).pipe(
      Effect.andThen(Effect.promise(() => import("./save.ts"))),
      Effect.flatMap(({ prepareSave }) => prepareSave(folder, args, context)),
    ),
})
