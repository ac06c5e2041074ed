// In place of the SDK's own platform module, which loads a private copy of Ajv at every start. The SDK uses that
// only in `elicitInput` and `fromJsonSchema`, and the command calls neither.
export { default as process } from "node:process"

export class DefaultJsonSchemaValidator {
  getValidator() {
    throw new Error("The command is built without the SDK's JSON Schema validator.")
  }
}
