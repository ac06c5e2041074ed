import { dirname, resolve } from "node:path"
import { decode, fieldName, isObject, setting } from "@countersign/core"
import { UsageError } from "../UsageError.ts"
import { CONFIG_KEYS, type ServeSettings } from "./serveFlags.ts"
import { readYamlFile } from "./yamlFile.ts"

export async function readConfig(path: string): Promise<ServeSettings> {
  const { value: written, placeOf } = await readYamlFile(path, "the config file")
  // At the top level, a key with nothing after it says nothing.
  const config = isObject(written)
    ? Object.fromEntries(Object.entries(written).filter(([, value]) => value !== null))
    : written
  const { value, misfits } = decode(setting.record(CONFIG_KEYS), config, {
    writing: { placeOf, locate: (file) => resolve(dirname(path), file) },
  })
  const lines = misfits.map(
    ({ steps, problem }) =>
      `${placeOf(steps)}: ${steps.length > 0 ? fieldName(steps) : "The file"} ${problem}`,
  )
  if (lines.length > 0) throw new UsageError(lines.join("\n"))

  return {
    ...(value as ServeSettings),
    configFile: resolve(path),
    placeOf(name, item, api) {
      const steps = api ? ["apis", api, name] : [name]
      const given = steps.reduce<unknown>((within, step) => within && Reflect.get(within, step), value)
      if (given === undefined) return undefined
      if (item === undefined) return placeOf(steps)
      const index = [given].flat().indexOf(item)
      return index < 0 ? undefined : placeOf([...steps, index])
    },
  }
}
