/** The entries of worker threads. Each is built beside the code that starts it, under the name of its source. */
export const WORKERS = { checkWorker: "packages/openapi/src/checking/checkWorker.ts" }
