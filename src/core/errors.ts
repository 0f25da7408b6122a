// Faults that end a command, and those that a server outlasts.
import { describe, type Finding, type Result } from './finding.js'

/** A mistake or a state of the world that the user can fix. It is shown without a stack trace. */
export class UserError extends Error {
  constructor(
    message: string,
    readonly exitCode: 1 | 2 = 1,
  ) {
    super(message)
  }
}

/** Ends a command because of these findings. The terminal words them. */
export class FindingsError extends UserError {
  constructor(readonly findings: Finding[]) {
    super(findings.map(describe).join('; '))
  }
}

/** For a command that cannot go on without the value. */
export function valueOrThrow<T>(result: Result<T>): T {
  if (!result.ok) throw new FindingsError(result.findings)
  return result.value
}

const SYSTEM_ERRORS: Record<string, string> = {
  ENOENT: 'no such file or directory',
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  EISDIR: 'it is a directory',
  ENOTDIR: 'the path has a file where a directory must be',
  EEXIST: 'a file is in the way',
  ELOOP: 'its symbolic links form a loop',
  EROFS: 'the file system is read-only',
  EMFILE: 'too many files are open',
  ENFILE: 'too many files are open',
  EIO: 'the device reports an input/output error',
  ESTALE: 'the network mount is stale',
  EDQUOT: 'the disk quota is used up',
  EFBIG: 'the file is larger than is allowed',
  ENOSPC: 'the disk is full',
  EADDRINUSE: 'the port is in use',
  EADDRNOTAVAIL: 'this machine does not have that address',
  ECONNREFUSED: 'connection refused',
  ECONNRESET: 'the connection was cut',
  ENOTFOUND: 'no such host',
}

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code

/** Why a call to the system or the network failed, in a few words. */
export const causeOf = (error: unknown): string =>
  SYSTEM_ERRORS[codeOf(error) ?? ''] ?? (error instanceof Error ? error.message : String(error))

/** An unexpected error without its message, which might quote a config. */
export const traceOf = (error: unknown): string =>
  error instanceof Error
    ? [error.name, ...(error.stack ?? '').split('\n').filter((line) => /^ +at /.test(line))].join('\n')
    : 'unknown error'

/** Since when, and why, a source has not been able to follow its inputs. */
export interface Outage {
  since: number
  cause: string
}

export const earliestOutage = (outages: (Outage | undefined)[]): Outage | undefined =>
  outages.filter((outage) => outage !== undefined).sort((a, b) => a.since - b.since)[0]
