import { layerFetchTransport, layerUndiciTransport, type Transport } from "@countersign/openapi"
import type * as Layer from "effect/Layer"
import type { ApiOptions } from "../options.ts"

export const layerTransport = (
  options: Pick<ApiOptions, "fetch" | "ca" | "clientCertificate" | "proxy">,
): Layer.Layer<Transport> =>
  options.fetch ? layerFetchTransport(options.fetch) : layerUndiciTransport(options)
