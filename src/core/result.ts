import type { Finding } from './finding.js'

export interface Success<T> {
  ok: true
  value: T
}

export interface Failure {
  ok: false
  value?: undefined
  /** What is wrong. At least one is an error, unless a subtype gives the cause in another field. */
  findings: Finding[]
}

/** The outcome of anything that can fail because of its input. */
export type Result<T, F extends Failure = Failure> = Success<T> | F

export const ok = <T>(value: T): Success<T> => ({ ok: true, value })

export const failed = (...findings: Finding[]): Failure => ({ ok: false, findings })

export const failedWith = (findings: Finding[]): Failure => ({ ok: false, findings })

export const valuesOf = <T>(results: Result<T>[]): T[] => results.flatMap((result) => (result.ok ? [result.value] : []))

export const failuresOf = (results: Result<unknown>[]): Finding[] =>
  results.flatMap((result) => (result.ok ? [] : result.findings))
