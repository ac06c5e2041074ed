/** A document, or one operation in it, that cannot be used. The message says why. */
export class DocumentError extends Error {
  override readonly name = "DocumentError"
  /** Trying again may help, as when a server is down. */
  readonly passing: boolean

  constructor(message: string, passing = false) {
    super(message)
    this.passing = passing
  }
}
