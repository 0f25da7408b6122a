import { cpSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { ROOT } from './programs.js'

export const BOOTSTRAP = join(ROOT, 'test/fixtures/bootstrap')
export const EXAMPLES = join(ROOT, 'examples')

const made = []
process.on('exit', () => made.forEach((directory) => rmSync(directory, { recursive: true, force: true })))

/** Replaces a file in one step. Anything but text and bytes is written as JSON, which is YAML too. */
export function write(path, contents) {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(
    `${path}.tmp`,
    typeof contents === 'string' || Buffer.isBuffer(contents) ? contents : JSON.stringify(contents, undefined, 2),
  )
  renameSync(`${path}.tmp`, path)
  return path
}

/** A new directory with these files, on top of a copy of `base`. It is removed when the process ends. */
export function directory(files = {}, base) {
  const path = mkdtempSync(join(tmpdir(), 'mcs-test-'))
  made.push(path)
  if (base) cpSync(base, path, { recursive: true })
  for (const [name, contents] of Object.entries(files)) write(join(path, name), contents)
  return path
}

export const file = (name, contents) => join(directory({ [name]: contents }), name)
