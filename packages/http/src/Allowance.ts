/** A token bucket. It starts full. */
export class Allowance {
  readonly perSecond: number
  readonly most: number
  #left: number
  #refilledAt = performance.now()

  constructor(perSecond: number, most: number) {
    this.perSecond = perSecond
    this.most = most
    this.#left = most
  }

  /** Spends the amount and gives 0, or gives the seconds until it could. */
  spend(amount: number): number {
    const now = performance.now()
    this.#left = Math.min(this.most, this.#left + ((now - this.#refilledAt) / 1000) * this.perSecond)
    this.#refilledAt = now
    if (this.#left < amount) return (amount - this.#left) / this.perSecond
    this.#left -= amount
    return 0
  }

  /** A refund. A negative amount is a cost that was known only afterwards, and may leave a debt. */
  add(amount: number): void {
    this.#left += amount
  }
}
