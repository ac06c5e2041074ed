export { layerDatabase } from "./database.ts"
export { layerPostgres, layerPostgresLedger } from "./ledger.ts"
export type { TlsDefaults } from "./tls.ts"
