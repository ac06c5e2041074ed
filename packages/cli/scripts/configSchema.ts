// Prints docs/countersign.schema.json. Run it with Node 24 after adding a setting.
import { CONFIG_SCHEMA } from "../src/settings/configSchema.ts"

console.log(JSON.stringify(CONFIG_SCHEMA, null, 2))
