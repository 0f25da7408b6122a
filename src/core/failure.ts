import { CODES, type HttpCode } from './codes.js'
import { describeSome, distinct, isError, type Finding } from './finding.js'

/** Why a pool has no config for a request. */
export interface Failure {
  code: HttpCode
  detail: string
  remedy: string
  findings: Finding[]
}

const NAMED_IN_DETAIL = 3

export const failure = (code: HttpCode, detail: string, remedy: string = CODES[code].remedy): Failure => ({
  code,
  detail,
  remedy,
  findings: [],
})

export function failureOf(code: HttpCode, all: Finding[], remedy?: string): Failure {
  const findings = distinct(all.filter(isError))
  return { ...failure(code, describeSome(findings, NAMED_IN_DETAIL), remedy), findings }
}

export const isFailure = <T extends object>(result: T | Failure): result is Failure => 'detail' in result
