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

/** Another version of Node ignores the compiled form, and compiles the bundle itself. */
export function runBundle(): Script {
  const cachedData = existsSync(COMPILED_FILE) ? readFileSync(COMPILED_FILE) : undefined
  const script = new vm.Script(readFileSync(BUNDLE_FILE, 'utf8'), { filename: BUNDLE_FILE, cachedData })
  const start = script.runInThisContext() as (require: NodeJS.Require, url: string) => void
  start(createRequire(import.meta.url), import.meta.url)
  return script
}
