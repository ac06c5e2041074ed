// What makes the options of a server with several APIs into those of each.
import { InvalidSettings, placeOfRule, prefixOf } from "@countersign/core"
import { type ApiOptions, type CountersignOptions, OPTIONS_OF_ONE_API } from "./options.ts"
import { REQUEST_RULE_KEYS, type Rule } from "./ruleKeys.ts"

type Options = Omit<CountersignOptions, "tools">

const NAME = /^[a-z][a-z\d]*([_-][a-z\d]+)*$/
const LONGEST_NAME = 16

export const apisOf = ({ apis = {} }: Pick<Options, "apis">): Array<readonly [string, ApiOptions]> =>
  Object.entries(apis).map(([name, api]) => [name, api ?? {}])

/** The server's own rules, and then those of each API, which hold for its tools alone. */
export const allRulesOf = (options: Pick<Options, "apis" | "rules">): Array<Rule> => [
  ...(options.rules ?? []),
  ...apisOf(options).flatMap(([api, { rules = [] }]) =>
    rules.map((rule, index) => ({ ...rule, api, at: rule.at ?? `${placeOfRule(rule, index)} of ${api}` })),
  ),
]

function problemWithApis(options: Options): string | undefined {
  const apis = apisOf(options)
  if (apis.length === 0) return "apis names no API."
  const stray = [...Object.keys(OPTIONS_OF_ONE_API), "credential"].find(
    (key) => Reflect.get(options, key) !== undefined,
  )
  if (stray) return `${stray} cannot go beside apis. Put it under the API that it is for.`
  for (const [index, rule] of (options.rules ?? []).entries()) {
    const key = REQUEST_RULE_KEYS.find((one) => rule[one])
    if (key)
      return `${placeOfRule(rule, index)}: ${key} is for one API's operations. Put this rule under that API.`
  }
  for (const [name, { openapi }] of apis) {
    if (!NAME.test(name) || name.length > LONGEST_NAME)
      return `${JSON.stringify(name)} cannot name an API. Use up to ${LONGEST_NAME} small letters and digits, with _ or - between words, and begin with a letter.`
    if (openapi === undefined) return `The API ${name} needs openapi, its document.`
    const [rival] = apis.find(([other]) => other !== name && prefixOf(other).startsWith(prefixOf(name))) ?? []
    if (rival)
      return `The tools of ${rival} would begin as those of ${name} do. Rename one, so that neither name is the start of the other.`
  }
  return undefined
}

/** Throws `InvalidSettings`. */
export function checkApis(options: Options): void {
  const message = options.apis && problemWithApis(options)
  if (message) throw new InvalidSettings({ message })
}
