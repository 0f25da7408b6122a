import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse, stringify } from 'yaml'
import { BOOTSTRAP } from '../test/helpers/files.js'

export const MASTER_FILE = 'machine-configs/rendered-master-eb0a191797624dd3a48fa681d3061212.yaml'
export const MASTER = parse(readFileSync(join(BOOTSTRAP, MASTER_FILE), 'utf8'))

/** The master's rendered config with every file and unit `times` times. */
export function scaled(times) {
  const { config } = MASTER.spec
  const copies = (entries, rename) =>
    Array.from({ length: times }, (_, copy) =>
      entries.map((entry) => structuredClone({ ...entry, ...rename(entry, copy) })),
    ).flat()
  const files = copies(config.storage.files, ({ path }, copy) => ({ path: `${path}.${copy}` }))
  const units = copies(config.systemd.units, ({ name }, copy) => ({ name: `${copy}-${name}` }))
  return { ...MASTER, spec: { ...MASTER.spec, config: { ...config, storage: { files }, systemd: { units } } } }
}

/** A function from a number to YAML whose first and last file hold that number. */
export function versionsOf(machineConfig) {
  const marked = structuredClone(machineConfig)
  const marker = (path) => ({ path, mode: 420, overwrite: true, contents: { source: 'data:,version-NUMBER-' } })
  marked.spec.config.storage.files = [marker('/etc/first'), ...marked.spec.config.storage.files, marker('/etc/last')]
  const text = stringify(marked, { lineWidth: 0 })
  return (number) => text.replaceAll('NUMBER', number)
}
