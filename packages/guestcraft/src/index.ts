export { memoryConfirmationLedger, parseOpenApiDocument } from "@countersign/library"
export { type Assumptions, checkAssumptions } from "./assumptions.ts"
export { createGuestCraftMcpHandler, createGuestCraftMcpServers, toolCatalog } from "./entryPoints.ts"
export { formatMoney } from "./money.ts"
export {
  type GuestCraftHandlerOptions,
  type GuestCraftServerOptions,
  httpProfile,
  oneCallerProfile,
} from "./profile.ts"
