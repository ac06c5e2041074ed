// What passes between the server and a script. Values travel as JSON text, so nothing live crosses.
import type { Link, Reference } from "@countersign/core"

/** A script's call of a tool. */
export interface Asked {
  readonly kind: "call"
  readonly id: number
  readonly name: string
  readonly args: string
  readonly links: ReadonlyArray<Link>
}

export type Answer =
  | { readonly kind: "body"; readonly text: string }
  /** A write was added to the plan under this number. */
  | { readonly kind: "step"; readonly text: `${number}` }
  /** The fields of an exception that the script can catch. */
  | { readonly kind: "error"; readonly text: string }
  /** A message that ends the script, whatever it would catch. */
  | { readonly kind: "fatal"; readonly text: string }

export type Ending =
  | {
      readonly kind: "returned"
      readonly text: string | undefined
      readonly returns: ReadonlyArray<Reference>
    }
  | { readonly kind: "failed"; readonly message: string; readonly line?: number | undefined }

export type ToWorker =
  | { readonly kind: "run"; readonly code: string }
  /** More of the start of a long body. Its answer holds the end. */
  | { readonly kind: "piece"; readonly id: number; readonly text: string }
  | (Answer & { readonly id: number })

export type FromWorker =
  | Asked
  | { readonly kind: "log"; readonly text: string }
  /** With `isSpent` the worker has grown, and is not to be used again. */
  | (Ending & { readonly isSpent: boolean })

/** A script can change how its own JSON is printed, and with it what the sandbox says of its placeholders. */
export const MISPRINTED = "Its placeholders are not where they should be. Do not add toJSON to a prototype."
