import { CODES, type HttpCode } from '../../schemas/codes.js'
import { describe, distinct, isError, type Finding } from '../../schemas/finding.js'

/** Why a pool has no config for a request. */
export interface Failure {
  code: HttpCode
  detail: string
  remedy: string
  findings: Finding[]
}

const NAMED_IN_DETAIL = 3

export const failure = (code: HttpCode, detail: string, remedy: string = CODES[code].remedy): Failure => ({ code, detail, remedy, findings: [] })

export function failureOf(code: HttpCode, all: Finding[], remedy?: string): Failure {
  const findings = distinct(all.filter(isError))
  const more = findings.length > NAMED_IN_DETAIL ? `; and ${findings.length - NAMED_IN_DETAIL} more` : ''
  return { ...failure(code, findings.slice(0, NAMED_IN_DETAIL).map(describe).join('; ') + more, remedy), findings }
}

export const isFailure = <T extends object>(result: T | Failure): result is Failure => 'detail' in result
