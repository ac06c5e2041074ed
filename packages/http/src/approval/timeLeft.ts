/** Such as `14 minutes`, rounded down. */
export function timeLeft(ms: number): string {
  const [unit, size] =
    ms >= 7_200_000 ? ["hour", 3_600_000] : ms >= 120_000 ? ["minute", 60_000] : ["second", 1000]
  return new Intl.NumberFormat("en", { style: "unit", unit, unitDisplay: "long" }).format(
    Math.floor(ms / size),
  )
}
