import type { Type } from "js-yaml"

declare module "js-yaml" {
  /** The library exports its built-in types, which its published declarations leave out. */
  export const types: Readonly<Record<"null" | "bool" | "int" | "float" | "merge", Type>>
}
