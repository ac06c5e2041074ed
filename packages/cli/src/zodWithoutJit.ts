// Imported before the SDK makes its schemas. Compiling their parsers would cost each start more than it ever saves,
// since plain calls do not go through them.
import { config } from "zod/v4/core"

config({ jitless: true })
