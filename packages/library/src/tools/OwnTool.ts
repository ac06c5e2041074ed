import type { Caller, ConfirmSetting, Tool, ToolEffect, ToolRule, Toolset } from "@countersign/core"
import type * as Layer from "effect/Layer"

/** The Layer of a caller's own services, which is built for one call. */
export type Units = (caller: Caller) => Layer.Layer<never, unknown> | undefined

/** What a server gives a tool that it hosts. */
export interface Hosting {
  /** The document's operations that were not excluded. */
  readonly operations: Toolset
  readonly units?: Units | undefined
  readonly rules: ReadonlyArray<ToolRule>
}

/** An application's own tool. It needs this principal and these services from the server that it is given to. */
export interface OwnTool<in Principal = unknown, out Services = never> {
  readonly name: string
  readonly effect: ToolEffect
  readonly confirm?: ConfirmSetting | undefined
  /** Whether it calls the API on every run, so that the API checks the caller's credential. */
  readonly composed: boolean
  /** The tool, or why there is none. */
  bind(hosting: Hosting): Tool | string
  /** For the compiler only. */
  readonly needs?: (principal: Principal) => Services
}
