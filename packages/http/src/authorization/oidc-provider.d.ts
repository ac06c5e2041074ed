// The package's own entry point writes its warning about Node to the console, past our log.
declare module "oidc-provider/lib/provider.js" {
  export { Provider } from "oidc-provider"
}

declare module "oidc-provider/lib/helpers/errors.js" {
  import { errors } from "oidc-provider"
  export const InvalidClient: typeof errors.InvalidClient
  export const InvalidGrant: typeof errors.InvalidGrant
  export const InvalidTarget: typeof errors.InvalidTarget
  export const TemporarilyUnavailable: typeof errors.TemporarilyUnavailable
}
