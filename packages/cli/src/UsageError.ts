/** Something the user has to change. The command line prints the message and exits with status 2. */
export class UsageError extends Error {}
