import * as z from "zod"
import { WORKSPACE_ID } from "../conventions.ts"

export const id: z.ZodString = z.string().min(1)

// Zod would also publish a pattern of 300 characters, which `format` already says.
export const day: z.ZodISODate = z.iso.date("Expected a date as YYYY-MM-DD").meta({ pattern: undefined })

export const adults: z.ZodInt = z.int().min(1).max(100)
export const children: z.ZodInt = z.int().min(0).max(100)

export const workspace_id: z.ZodOptional<z.ZodString> = z
  .string()
  .regex(WORKSPACE_ID, "Expected ws_…, or leave it out")
  .optional()
  .describe("In place of the default workspace")
export const property_id: z.ZodOptional<z.ZodString> = id
  .optional()
  .describe("Without it, every property of the workspace")
