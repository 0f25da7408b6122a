import { readFileSync } from 'node:fs'

/** See test/fixtures/translation/README.md. */
export const cases = JSON.parse(readFileSync(new URL('../fixtures/translation/cases.json', import.meta.url), 'utf8'))
