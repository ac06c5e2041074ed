import type { SearchEntry, SearchIndex } from "./SearchIndex.ts"

/** Loads the ranking and its word data, which start-up does not need. */
export async function buildIndex(entries: readonly SearchEntry[]): Promise<SearchIndex> {
  const { makeIndex } = await import("./SearchIndex.ts")
  return makeIndex(entries)
}
