import { accessSync, constants } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK)
    return true
  } catch {
    return false
  }
}

/** The path of an outside program, from .tools/bin or PATH. */
export const program = (name) =>
  [join(ROOT, '.tools/bin'), ...process.env.PATH.split(delimiter)]
    .map((directory) => join(directory, name))
    .find(isExecutable)

/** Test options that skip if a program is missing. With MCS_REQUIRE_PROGRAMS set, that is a failure. */
export function needs(...names) {
  const missing = names.filter((name) => (name === 'root' ? process.getuid() !== 0 : !program(name)))
  if (missing.length === 0) return {}
  const reason = `needs ${missing.join(', ')}: run scripts/install-test-programs.sh and the tests as root`
  if (process.env.MCS_REQUIRE_PROGRAMS) throw new Error(reason)
  return { skip: reason }
}
