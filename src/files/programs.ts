// Runs the programs that turn a repository's sources into manifests.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'
import pLimit from 'p-limit'
import { LIMITS } from '../core/limits.js'

export const PROGRAM_TIMING = { limitMs: 60_000 }

export interface Ran {
  /** Undefined if it failed. */
  output?: Buffer
  /** It may quote a secret. */
  errors: string
  tookTooLong: boolean
}

const inTurn = pLimit(availableParallelism())

/** A relative entry of PATH would find a program of the repository that is being checked. */
export const findProgram = (name: string): string | undefined =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .filter((directory) => isAbsolute(directory))
    .map((directory) => join(directory, name))
    .find((path) => existsSync(path))

export function runProgram(
  program: string,
  args: string[],
  signal: AbortSignal,
  input: Buffer | string = '',
): Promise<Ran> {
  const options = {
    signal,
    encoding: 'buffer',
    timeout: PROGRAM_TIMING.limitMs,
    killSignal: 'SIGKILL',
    maxBuffer: LIMITS.dumpBytes,
    env: { ...process.env, GIT_TERMINAL_PROMPT: '0' },
  } as const
  const run = (): Promise<Ran> =>
    new Promise((resolve) => {
      const child = execFile(program, args, options, (error, output, errors) =>
        resolve({ output: error ? undefined : output, errors: errors.toString(), tookTooLong: error?.killed === true }),
      )
      child.stdin?.on('error', () => undefined).end(input)
    })
  return inTurn(run)
}
