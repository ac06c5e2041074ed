import { visible } from "@countersign/core"
import { stringify } from "csv-stringify/sync"

export type Cells = Readonly<Record<string, string | number | undefined>>

/** Lines of CSV in which text stays text: a spreadsheet runs no formula, and a terminal obeys no escape. */
export const csvOf = (rows: ReadonlyArray<Cells>, columns: ReadonlyArray<string>, header: boolean): string =>
  stringify([...rows], { columns: [...columns], header, escape_formulas: true, cast: { string: visible } })
