import { CODES, type HttpCode } from './codes/index.js'
import { describeSome, distinct, isError, type Finding } from './finding.js'
import type { Failure } from './result.js'

/** A failure that can be the answer to a request. */
export interface Problem extends Failure {
  code: HttpCode
  detail: string
  remedy: string
}

const NAMED_IN_DETAIL = 3

export const problem = (code: HttpCode, detail: string, remedy: string = CODES[code].remedy): Problem => ({
  ok: false,
  code,
  detail,
  remedy,
  findings: [],
})

export function problemOf(code: HttpCode, all: Finding[], remedy?: string): Problem {
  const findings = distinct(all.filter(isError))
  return { ...problem(code, describeSome(findings, NAMED_IN_DETAIL), remedy), findings }
}
