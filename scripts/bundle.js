// The last step of the build: writes the bundle that src/cli/bundle.ts runs, and its compiled form.
import { writeFileSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { build } from 'esbuild'
import { BUNDLE_FILE, COMPILED_FILE, QUICK_COMMANDS, runBundle } from '../dist/src/cli/bundle.js'

const COMMAND_MODULE = /^\.\/commands\//

// Zod compiles each schema on its first use, which only pays in a process that runs for long.
const ENTRY = `
  import { config } from 'zod/v4/core'
  config({ jitless: true })
  require('./process.js')
`

const withoutOtherCommands = {
  name: 'without-other-commands',
  setup({ onResolve }) {
    onResolve({ filter: COMMAND_MODULE }, ({ path }) => ({ external: !QUICK_COMMANDS.includes(basename(path, '.js')) }))
  },
}

await build({
  stdin: { contents: ENTRY, resolveDir: dirname(BUNDLE_FILE) },
  outfile: BUNDLE_FILE,
  bundle: true,
  platform: 'node',
  format: 'cjs',
  minifyWhitespace: true,
  minifySyntax: true,
  plugins: [withoutOtherCommands],
  define: { 'import.meta.url': 'importMetaUrl' },
  banner: { js: "(function (require, importMetaUrl) {\n'use strict'" },
  footer: { js: '})' },
  logLevel: 'warning',
})

// V8 compiles a function when it first runs, so the bundle translates a sample before its compiled form is taken.
process.argv.splice(2, Infinity, 'translate', '--to=3.2', 'scripts/bundle-sample.yaml')
process.stdout.write = () => true
const script = runBundle()
process.on('exit', () => writeFileSync(COMPILED_FILE, script.createCachedData()))
