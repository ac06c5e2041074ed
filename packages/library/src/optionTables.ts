// The declarations that the command makes its flags from. They are no part of the documented interface.
export { EDGE_OPTIONS, LIMIT_OPTIONS, LISTENER_OPTIONS, PORT } from "./http/options.ts"
export {
  API_OPTIONS,
  CALL_OPTIONS,
  CONFIRMATION_OPTIONS,
  CREDENTIAL_OPTIONS,
  DOCUMENT_OPTIONS,
  REFRESH_OPTIONS,
  TOOL_OPTIONS,
} from "./options.ts"
