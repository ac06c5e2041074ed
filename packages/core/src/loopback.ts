const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?$/i

/** Whether a host, with or without its port, is this machine. */
export const isLoopback = (host: string): boolean => LOOPBACK.test(host)
