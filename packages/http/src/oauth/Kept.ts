import { LRUCache } from "lru-cache"

const CAPACITY = 10_000

/** Answers from an issuer, each kept until a time of its own. A failure is not kept, so it pushes nothing out. */
export class Kept<A extends { readonly until: number }> {
  readonly #values = new LRUCache<string, A>({ max: CAPACITY })
  readonly #pending = new Map<string, Promise<A>>()

  get(key: string): A | undefined {
    const value = this.#values.get(key)
    return value && Date.now() < value.until ? value : undefined
  }

  /** Those who ask at the same time share one request. */
  load(key: string, ask: () => Promise<A>): Promise<A> {
    const pending =
      this.#pending.get(key) ??
      ask()
        .then((value) => (this.#values.set(key, value), value))
        .finally(() => this.#pending.delete(key))
    this.#pending.set(key, pending)
    return pending
  }

  forget(key: string): void {
    this.#values.delete(key)
  }
}
