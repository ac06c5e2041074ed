// The parts of the manual that are made from the settings' declarations.
import { type Fields, REFUSAL_CODES, writtenFields, writtenForm } from "@countersign/core"
import { DEPLOYMENT_OPTIONS } from "../../../library/src/http/options.ts"
import { ONE_CALLER_OPTIONS } from "../../../library/src/callerOptions.ts"
import { RULE_KEYS } from "../../../library/src/ruleKeys.ts"
import { termOf } from "../../src/help.ts"
import { descriptionOf } from "../../src/settings/Flag.ts"
import { SERVE_GROUPS } from "../../src/settings/serveFlags.ts"

const code = (text: string) => `\`${text.replaceAll("|", "\\|")}\``

const plain = (text: string) => text.replace(/[*$]/g, "\\$&")

const table = (heading: string, rows: ReadonlyArray<readonly [string, string]>) =>
  [[heading, "Meaning"], ["-", "-"], ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n")

const optionsIn = (fields: Fields, prefix = ""): Array<{ path: string; flag?: string | undefined }> =>
  Object.entries(fields).flatMap(([name, option]) => [
    { path: prefix + name, flag: writtenForm(option)?.flag },
    ...(option.kind === "record" ? optionsIn(option.fields, `${prefix}${name}.`) : []),
  ])

/** Every option of the library, by its dotted path. */
export const LIBRARY_OPTIONS = optionsIn({ ...ONE_CALLER_OPTIONS, ...DEPLOYMENT_OPTIONS })

const inCamelCase = (flag: string) => flag.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase())

const ruleRows = (fields: Fields, prefix = ""): Array<[string, string]> =>
  writtenFields(fields).flatMap(({ key, declared }) =>
    declared.kind === "record"
      ? ruleRows(declared.fields, `${key}.`)
      : [[code(prefix + key), plain(descriptionOf(declared))]],
  )

export const REFERENCE: Readonly<Record<string, string>> = {
  "generated:flags": table(
    "Flag",
    Object.entries(SERVE_GROUPS).flatMap(([heading, flags]) => [
      [`**${heading}**`, ""] as const,
      ...Object.entries<Fields[string]>(flags).map(
        ([name, flag]) => [code(termOf(name, flag)), plain(descriptionOf(flag))] as const,
      ),
    ]),
  ),
  "generated:options": `${LIBRARY_OPTIONS.flatMap(({ path, flag }) =>
    flag ? [path === inCamelCase(flag) ? code(path) : `${code(path)} (${code(`--${flag}`)})`] : [],
  ).join(", ")}.`,
  "generated:rules": table("Key", ruleRows(RULE_KEYS)),
  "generated:refusals": table(
    "Code",
    Object.entries(REFUSAL_CODES).map(([name, meaning]) => [code(name), meaning]),
  ),
}
