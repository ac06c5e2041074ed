import { singleFlight } from "@countersign/core"
import { LRUCache } from "lru-cache"

const CAPACITY = 10_000

/** Answers from an issuer, each kept until a time of its own. Failures are not cached, so they evict no good answer. */
export class Kept<A extends { readonly until: number }> {
  readonly #values = new LRUCache<string, A>({ max: CAPACITY })

  get(key: string): A | undefined {
    const value = this.#values.get(key)
    return value && Date.now() < value.until ? value : undefined
  }

  /** Those who ask at the same time share one request. */
  readonly load = singleFlight(async (key: string, ask: () => Promise<A>): Promise<A> => {
    const value = await ask()
    this.#values.set(key, value)
    return value
  })

  forget(key: string): void {
    this.#values.delete(key)
  }
}
