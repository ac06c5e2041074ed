export type { Database, Fragment, Statement } from "./Database.ts"
export { BATCH_ROWS, keepPruning, prune } from "./prune.ts"
export { makeSqlStore } from "./store.ts"
