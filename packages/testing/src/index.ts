export { ApiClient, Catalog, layerMemoryLedger, Scopes, Sealer } from "@countersign/core"
export {
  type Called,
  type ClientOptions,
  connectClient,
  type Decision,
  type Target,
  type TestClient,
} from "./connectClient.ts"
export { type FakeApi, fakeApi, type Received, type Respond } from "./fakeApi.ts"
export { sharedConfirmations } from "./sharedConfirmations.ts"
export { type TestClock, testClock } from "./testClock.ts"
