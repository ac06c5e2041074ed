const MB = 1024 * 1024

/** What one script may take. */
export const LIMITS = {
  codeCharacters: 200_000,
  /** From its start to its end. Never more than two thirds of the call's own time. */
  seconds: 30,
  /** Of that, what it may spend computing. */
  computingSeconds: 10,
  memoryBytes: 128 * MB,
  calls: 5000,
  readsAtOnce: 8,
  /** Of all the answers that it reads. */
  answerBytes: 128 * MB,
  /** Of all the arguments that it gives, and of what it returns. */
  argumentBytes: 8 * MB,
  /** In its arguments and in what it returns. */
  placeholders: 10_000,
  logCharacters: 100_000,
  scriptsPerCaller: 4,
  scripts: 12,
} as const

export const inMb = (bytes: number): string => `${bytes / MB} MB`
