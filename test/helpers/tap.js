// Every test file takes tap from here, so that none tests a stale build.
import { pathToFileURL } from 'node:url'
import root from 'tap'
import './fresh-build.js'

/** Only a file that hangs takes this long. */
const FILE_LIMIT_MS = 300_000

root.setTimeout(FILE_LIMIT_MS)

/** What a test file adds its tests to: the root, unless `runFiles` has given the file a subtest. */
let current = root
export { current as default }

/** Runs test files one after the other in this process, so that the program is loaded only once. */
export async function runFiles(paths) {
  root.setTimeout(0)
  for (const path of paths) {
    await root.test(path, { timeout: FILE_LIMIT_MS }, async (t) => {
      current = t
      await import(pathToFileURL(path))
    })
  }
}
