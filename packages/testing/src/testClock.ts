/** A clock that moves only when a test moves it. */
export interface TestClock {
  /** Give it as the `now` option. */
  readonly now: () => Date
  readonly advance: (milliseconds: number) => void
}

/** A date that moves only when it is told to. */
export function testClock(start: Date | string | number = "2027-01-01T12:00:00Z"): TestClock {
  let time = new Date(start).getTime()
  return { now: () => new Date(time), advance: (milliseconds) => void (time += milliseconds) }
}
