export { Mcp, type McpOptions } from "./Mcp.ts"
export { type Era, serverFor } from "./server.ts"
export { serveOnStreams, type Streams } from "./stdio/serve.ts"
export { toolDefinition, toolPages } from "./toolList.ts"
export { messageCount } from "./http/calls.ts"
export { type Exchange, makeExchange, parseBody } from "./http/Exchange.ts"
export {
  errorAnswer,
  type HttpAnswer,
  type HttpRequest,
  jsonAnswer,
  TRANSPORT_ERROR,
} from "./http/messages.ts"
export type { AnyMcpServer, OwnServer, OwnServerContext } from "./http/OwnServer.ts"
export { KnownListing, type Listing, listingOf, parseListing, printListing } from "./Listing.ts"
export { resourcesBy } from "./resources.ts"
