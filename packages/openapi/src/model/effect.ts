import { type JsonObject, TOOL_EFFECTS, type ToolEffect } from "@countersign/core"
import type { Named } from "./names.ts"

const words = (list: string): ReadonlySet<string> => new Set(list.split(" "))

const DESTROYS = words(
  "delete remove destroy revoke purge erase wipe terminate kill cancel reset logout unsubscribe",
)
const ACTS = words(
  "create update set add send disable enable activate deactivate approve reject restart reboot shutdown start stop " +
    "execute trigger clear flush drop rotate regenerate refund suspend ban unban unlock modify edit insert " +
    "rename move merge submit publish unpublish uninstall detach attach deregister unregister pause resume abort",
)
const READS = words(
  "get list describe search find read fetch show query lookup check view retrieve count head download",
)

const firstWord = (text: string): string => /[A-Z]?[a-z]+|[A-Z]+(?![a-z])/.exec(text)?.[0].toLowerCase() ?? ""

/** Whether a GET that declares no effect plainly changes something. */
function acts({ id, path }: Named, operation: JsonObject): boolean {
  if (operation["x-kubernetes-action"] === "connect") return true
  const action = /[#?&]Action=(\w+)/.exec(path)?.[1]
  if (action) return !READS.has(firstWord(action))
  if (DESTROYS.has(firstWord(/[/.:]([\w-]+)(\/\{[^/]*\})?\/?$/.exec(path)?.[1] ?? ""))) return true
  // Many ids put a group first, as in `users.delete`, `repos/delete-file` and `Users_Delete`.
  const verbs = [id, id.split(/[./:]|_(?=[A-Z])/).at(-1) ?? ""].map(firstWord)
  return !READS.has(verbs[1] ?? "") && verbs.some((verb) => DESTROYS.has(verb) || ACTS.has(verb))
}

/** A guess may only make a tool stricter. */
export function effectOf(named: Named, operation: JsonObject): ToolEffect {
  const declared = operation["x-effect"]
  if (declared !== undefined) return TOOL_EFFECTS.find((effect) => effect === declared) ?? "undeclared"
  return (named.method === "GET" || named.method === "HEAD") && !acts(named, operation)
    ? "read"
    : "undeclared"
}
