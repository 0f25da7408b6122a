import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../helpers/programs.js'

export const RELEASES = ['1.0', '1.1', '1.2'].map((version) => ({
  version,
  folder: join(ROOT, `test/fixtures/release-${version}`),
}))
export const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'))

export function assertNoneLost(t, current) {
  for (const { version, folder } of RELEASES) {
    const released = readJson(folder, 'names.json')
    for (const [kind, names] of Object.entries(current)) {
      const lost = released[kind].filter((name) => !names.includes(name))
      t.strictSame(lost, [], `${kind} of ${version}`)
    }
  }
}
