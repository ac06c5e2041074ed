export { type Hotel, type HotelOptions, openHotel } from "./Hotel.ts"
export { type Permission, permissions, type Principal } from "./Principal.ts"
export { type RunningHotel, startHotel } from "./startHotel.ts"
export type { Credentials } from "./storage/credentials.ts"
