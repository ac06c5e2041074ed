import * as Context from "effect/Context"
import type { RefusalCode } from "./errors.ts"
import type { State } from "./ledger/Entry.ts"
import type { Level } from "./policy/Level.ts"

/** A write or a refusal. It names its target, and holds no other argument, no body and no credential. */
export interface AuditEvent {
  readonly caller: string
  /** What a person would know the caller by, such as an email. */
  readonly callerName?: string | undefined
  readonly tool: string
  /** Such as `Delete repository alice/demo`. */
  readonly target?: string | undefined
  /** The method and path, without the query. */
  readonly request?: string | undefined
  /** Where the rules were written that denied it, or asked for its confirmation. */
  readonly rule?: string | undefined
  readonly outcome: Exclude<State, "dispatched"> | "refused"
  /** The code of a refusal. */
  readonly reason?: RefusalCode | undefined
  /** The id of its entry in the ledger, and of the plan that it is a step of. */
  readonly confirmation?: string | undefined
  readonly plan?: string | undefined
  readonly digest?: string | undefined
  readonly level?: Level | undefined
  readonly approver?: string | undefined
  readonly status?: number | undefined
  readonly apiRequestId?: string | undefined
  /** Of the HTTP request that brought the call. */
  readonly requestId?: string | undefined
}

/** Callbacks that are told what the server does. */
export interface Observer {
  /** Called with each event of the audit trail. */
  readonly onAudit?: (event: AuditEvent) => void
  /** Something unexpected, whose cause the model is not told. `where` is a tool's name or a part of ours. */
  readonly onDefect?: (cause: unknown, where: string, requestId?: string) => void
  /** Something that the operator should know, such as why a tool is not listed. */
  readonly onNotice?: (message: string) => void
}

/** One observer that tells all of these. One that throws disturbs neither the others nor the call. */
export function allObservers(observers: ReadonlyArray<Observer>): Required<Observer> {
  const tell = (notify: (observer: Observer) => void) => {
    for (const observer of observers) {
      try {
        notify(observer)
      } catch {}
    }
  }
  return {
    onAudit: (event) => tell((observer) => observer.onAudit?.(event)),
    onDefect: (...defect) => tell((observer) => observer.onDefect?.(...defect)),
    onNotice: (message) => tell((observer) => observer.onNotice?.(message)),
  }
}

/** Adds a request's id to all that the observers are told. */
export const observersOf = (requestId: string, observers: Required<Observer>): Required<Observer> => ({
  onNotice: observers.onNotice,
  onAudit: (event) => observers.onAudit({ ...event, requestId }),
  onDefect: (cause, where) => observers.onDefect(cause, where, requestId),
})

export const Observers: Context.Reference<Required<Observer>> = Context.Reference("countersign/Observers", {
  defaultValue: () => allObservers([]),
})
