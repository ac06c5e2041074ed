/** Minor units as a person reads them: 12000 is `120.00 EUR`, and `12000 JPY`. */
export function formatMoney(minor: number, currency: string): string {
  const { maximumFractionDigits: digits = 2 } = new Intl.NumberFormat("en", {
    style: "currency",
    currency,
  }).resolvedOptions()
  return `${(minor / 10 ** digits).toFixed(digits)} ${currency}`
}
