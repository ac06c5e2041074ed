export type { Database, Fragment, Statement } from "./Database.ts"
export { keepPruning, prune, pruneAll } from "./prune.ts"
export { makeSqlStore } from "./store.ts"
