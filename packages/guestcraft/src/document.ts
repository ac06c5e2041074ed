import { inspect, isObject, type JsonObject, type OneCallerOptions, type Rule } from "@countersign/library"
import * as Effect from "effect/Effect"
import { API_ROOT, belowRoot } from "./conventions.ts"

/** An instance that hangs must not keep a client from connecting. */
const FIRST_READ = "5 seconds"

/** The document with every path from the instance root, and no server of a path's own. */
function fromInstanceRoot({ paths, ...rest }: JsonObject): JsonObject {
  const items = Object.entries(isObject(paths) ? paths : {}).filter(([path]) => path.startsWith("/"))
  const moved = items.map(([path, item]) => [
    API_ROOT + belowRoot(path),
    isObject(item) ? { ...item, servers: undefined } : item,
  ])
  return { ...rest, paths: Object.fromEntries(moved) }
}

/** A document that is read later is used as it is, so one with other paths is refused: its calls would go astray. */
const ROOTED: Rule = {
  match: `${API_ROOT}/*`,
  at: "Restart the server, which could not reach the instance when it started",
}

/**
 * Gives the options their document. It is asked for with no credential, and with the caller's only if that fails.
 * If it cannot be read now, the library gets its URL and tries again at each request.
 */
export function withDocument<Options extends OneCallerOptions & { readonly baseUrl: string }>(
  options: Options,
): Promise<Options> {
  const { baseUrl, credential, rules = [], fetch, ca, clientCertificate, proxy } = options
  const openapi = `${baseUrl}${API_ROOT}/openapi.json`
  const access = { openapi, baseUrl, fetch, ca, clientCertificate, proxy }
  return inspect(access).pipe(
    Effect.catch((error) => (credential ? inspect({ ...access, credential }) : Effect.fail(error))),
    Effect.timeout(FIRST_READ),
    Effect.match({
      onSuccess: ({ document }) => ({ ...options, openapi: fromInstanceRoot(document.root) }),
      onFailure: () => ({ ...options, openapi, rules: [ROOTED, ...rules] }),
    }),
    Effect.runPromise,
  )
}
