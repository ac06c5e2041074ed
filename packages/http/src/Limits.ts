export interface Limits {
  readonly bodyBytes: number
  /** Each message of a batch counts. */
  readonly callsInFlight: number
  readonly callsInFlightPerCaller: number
  /** Request bodies, and answers that have not left yet. */
  readonly bytesInFlight: number
  readonly bytesInFlightPerCaller: number
  /** For each caller, on each replica. */
  readonly callsPerSecond: number
  /** What a caller who has been quiet may send at once. */
  readonly burst: number
}

const MIB = 1024 * 1024

export const defaultLimits: Limits = {
  bodyBytes: 4 * MIB,
  callsInFlight: 2048,
  callsInFlightPerCaller: 256,
  bytesInFlight: 256 * MIB,
  bytesInFlightPerCaller: 64 * MIB,
  callsPerSecond: 2000,
  burst: 10_000,
}
