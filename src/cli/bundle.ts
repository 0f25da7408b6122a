// Scripts run `translate` once for each file, and loading its modules one by one takes far longer than the work.
// So the build also bundles the quick commands into one file, and stores V8's compiled form of that file.
import type { Script } from 'node:vm'

// An import would load all that these modules export, which costs a tenth of the time that is saved.
const { existsSync, readFileSync } = process.getBuiltinModule('node:fs')
const { createRequire } = process.getBuiltinModule('node:module')
const vm = process.getBuiltinModule('node:vm')

export const QUICK_COMMANDS = ['version', 'translate']
export const BUNDLE_FILE = `${import.meta.dirname}/quick-commands.js`
export const COMPILED_FILE = `${import.meta.dirname}/quick-commands.cache`

export const hasBundle = (): boolean => existsSync(BUNDLE_FILE)

/** Most runs never call these, and loading them is a tenth of a run. */
const LOADED_ON_USE = ['node:child_process', 'node:crypto', 'node:zlib']

function requireForBundle(name: string): unknown {
  const load = (): Record<string | symbol, unknown> => createRequire(import.meta.url)(name)
  return LOADED_ON_USE.includes(name) ? new Proxy({}, { get: (_, key) => load()[key] }) : load()
}

/** Another version of Node ignores the compiled form, and compiles the bundle itself. */
export function runBundle(): Script {
  const cachedData = existsSync(COMPILED_FILE) ? readFileSync(COMPILED_FILE) : undefined
  const script = new vm.Script(readFileSync(BUNDLE_FILE, 'utf8'), { filename: BUNDLE_FILE, cachedData })
  const start = script.runInThisContext() as (require: typeof requireForBundle, url: string) => void
  start(requireForBundle, import.meta.url)
  return script
}
