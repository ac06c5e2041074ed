export const figure = (number) =>
  number.toLocaleString("en", number < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 })

/** In Markdown. The first `texts` columns are aligned left. */
export function printTable(head, rows, texts = 1) {
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((row) => row[column].length)))
  const rule = widths.map((width, column) => (column < texts ? "-" : ":").padStart(width, "-"))
  const padded = (cell, column) =>
    column < texts ? cell.padEnd(widths[column]) : cell.padStart(widths[column])
  console.log()
  for (const row of [head, rule, ...rows]) console.log(`| ${row.map(padded).join(" | ")} |`)
}
