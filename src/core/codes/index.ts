import { CHANGE_CODES } from './changes.js'
import { HTTP_CODES } from './http.js'
import { INPUT_CODES } from './inputs.js'
import { NODE_CODES } from './nodes.js'
import { REPORT_CODES } from './report.js'
import { TRANSLATION_CODES } from './translation.js'

interface Entry {
  status?: number
  title: string
  remedy: string
}

/** Every code that a finding or an HTTP error can carry. Codes are stable: add, never rename. */
export const CODES = {
  ...HTTP_CODES,
  ...INPUT_CODES,
  ...TRANSLATION_CODES,
  ...REPORT_CODES,
  ...NODE_CODES,
  ...CHANGE_CODES,
} satisfies Record<string, Entry>

export type Code = keyof typeof CODES
export type HttpCode = keyof typeof HTTP_CODES
