import { type Credential, type JsonObject, setting } from "@countersign/core"
import type * as Layer from "effect/Layer"
import { COMMON_OPTIONS, type CountersignOptions } from "./options.ts"
import type { FieldsFor } from "./decodeOptions.ts"

/** Who the one caller is. */
export interface CallerOptions<Principal = unknown, Services = never> {
  /** For the API. One that changes has a `name` that stays, and that holds no secret. */
  readonly credential?: string | (Credential & { readonly name: () => string }) | undefined
  /** What the history and the approval page call this caller. */
  readonly callerName?: string | undefined
  /** Values for arguments that a call leaves out, such as a workspace. */
  readonly defaults?: JsonObject | undefined
  /** The folder whose files a call may send as `{path}`, and into which `save_answer` saves. */
  readonly files?: string | undefined
  /** Files and folders that stay out of reach even within `files`. */
  readonly privateFiles?: ReadonlyArray<string> | undefined
  /** For own tools. */
  readonly principal?: Principal
  /** The services of own tools, built for each call. */
  readonly unit?: Layer.Layer<Services, unknown> | undefined
}

/** The options of servers that act for one caller, as on stdio. */
export interface OneCallerOptions<Principal = unknown, Services = never>
  extends CountersignOptions<Principal, Services>, CallerOptions<Principal, Services> {}

export const ONE_CALLER_OPTIONS: FieldsFor<OneCallerOptions> = {
  ...COMMON_OPTIONS,
  credential: setting.opaque(),
  callerName: setting.text(),
  defaults: setting.object(),
  files: setting.text(),
  privateFiles: setting.list(setting.text()),
  principal: setting.opaque(),
  unit: setting.object(),
}
