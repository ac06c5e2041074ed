import { inMb, LIMITS } from "../limits.ts"

/**
 * Counts what a script hands over, on its own thread, so that too much never reaches the server's. Each method takes
 * JSON texts, and names the limit that they pass.
 */
export interface Tally {
  excessOfCall(args: string, links: string): string | undefined
  excessOfResult(result: string, returns: string): string | undefined
}

/** More than a placeholder's place and field usually take as JSON. One with far longer paths counts as several. */
const PLACEHOLDER_CHARACTERS = 150

export function makeTally(): Tally {
  let [calls, argumentBytes, placeholders] = [0, 0, 0]

  function excessOfPlaceholders(list: string): string | undefined {
    placeholders += Math.max(JSON.parse(list).length, Math.floor(list.length / PLACEHOLDER_CHARACTERS))
    return placeholders > LIMITS.placeholders ? `It uses over ${LIMITS.placeholders} placeholders` : undefined
  }

  return {
    excessOfCall(args, links) {
      if (++calls > LIMITS.calls) return `It makes over ${LIMITS.calls} calls`
      return (argumentBytes += args.length) > LIMITS.argumentBytes
        ? `Its arguments come to over ${inMb(LIMITS.argumentBytes)}`
        : excessOfPlaceholders(links)
    },
    excessOfResult: (result, returns) =>
      result.length > LIMITS.argumentBytes
        ? `It returns over ${inMb(LIMITS.argumentBytes)}`
        : excessOfPlaceholders(returns),
  }
}
