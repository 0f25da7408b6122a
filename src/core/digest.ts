import { createHash } from 'node:crypto'

export const sha256 = (data: Buffer | string): string => createHash('sha256').update(data).digest('hex')

/** A short fingerprint of a JSON value. */
export const digestOf = (value: unknown): string => sha256(JSON.stringify(value)).slice(0, 32)
