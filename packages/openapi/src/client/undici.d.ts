// undici's own entry point loads its fetch and WebSocket, and replaces the application's global dispatcher.
declare module "undici/lib/dispatcher/agent.js" {
  export { Agent as default } from "undici"
}

declare module "undici/lib/core/connect.js" {
  export { buildConnector as default } from "undici"
}
