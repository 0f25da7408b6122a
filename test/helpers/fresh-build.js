// Tests run the compiled program, so importing this first makes sure that it is the one in the sources.
import { spawnSync } from 'node:child_process'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './programs.js'

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0

function treeOf(folder) {
  const names = readdirSync(join(ROOT, folder), { recursive: true })
  return [join(ROOT, folder), ...names.map((name) => join(ROOT, folder, name))]
}

function isStale() {
  const builtAt = changedAt(join(ROOT, 'dist/src/cli/main.js'))
  const sources = [join(ROOT, 'tsconfig.json'), ...['schemas', 'routes', 'src'].flatMap(treeOf)]
  return sources.some((path) => changedAt(path) > builtAt)
}

if (!process.env.MCS_JUST_BUILT && isStale()) {
  const build = spawnSync('npm', ['run', '--silent', 'build'], { cwd: ROOT, stdio: ['ignore', 2, 2] })
  if (build.status !== 0) process.exit(1)
  // Node has already loaded the old modules, so the test starts again in a new process.
  const env = { ...process.env, MCS_JUST_BUILT: '1' }
  const again = spawnSync(process.execPath, process.argv.slice(1), { stdio: 'inherit', env })
  process.exit(again.status ?? 1)
}
