import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse, stringify } from 'yaml'
import { BOOTSTRAP } from '../test/helpers/files.js'
import { hostConfig } from '../test/helpers/hosts.js'
import { ignition, machineConfig, pool, ROLE, textFile } from '../test/helpers/manifests.js'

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

const part = (name, role, sections) =>
  machineConfig(name, role, ignition(MASTER.spec.config.ignition.version, sections))
const yamlOf = (object) => stringify(object, { lineWidth: 0 })

/** The one-line MachineConfig that all of `manyPools` select. */
export const SHARED_FILE = 'machineconfigs/50-worker-motd.yaml'
export const sharedVersion = (number) =>
  yamlOf(part('50-worker-motd', 'worker', { storage: { files: [textFile('/etc/motd', `version-${number}-`)] } }))

/** The files of pools that each merge the worker's real-sized MachineConfigs with a small one of their own. */
export function manyPools(names) {
  const { storage, systemd } = MASTER.spec.config
  const files = {
    'machineconfigs/00-worker.yaml': yamlOf(part('00-worker', 'worker', { storage })),
    'machineconfigs/01-worker-units.yaml': yamlOf(part('01-worker-units', 'worker', { systemd })),
    [SHARED_FILE]: sharedVersion(0),
  }
  for (const name of names) {
    const machineConfigSelector = { matchExpressions: [{ key: ROLE, operator: 'In', values: ['worker', name] }] }
    const tuning = { storage: { files: [textFile('/etc/sysctl.d/60-pool.conf', `# for ${name}\n`)] } }
    files[`pools/${name}.yaml`] = yamlOf(pool(name, { machineConfigSelector }))
    files[`machineconfigs/60-${name}.yaml`] = yamlOf(part(`60-${name}`, name, tuning))
  }
  return files
}

const hexByte = (number) => (number % 256).toString(16).padStart(2, '0')
export const macOf = (index) => `52:54:00:00:${hexByte(index >> 8)}:${hexByte(index)}`

/** A host config with a hostname and a static address. Every fourth also has a disk of its own for /var. */
export function hostOf(index) {
  const name = `node-${index}`
  const connection = [
    '[connection]\nid=eno1\ntype=ethernet\n',
    `[ethernet]\nmac-address=${macOf(index)}\n`,
    `[ipv4]\nmethod=manual\naddress1=10.0.${index >> 8}.${index % 256}/16,10.0.255.254\n`,
  ].join('\n')
  const files = [
    textFile('/etc/hostname', `${name}\n`),
    textFile('/etc/NetworkManager/system-connections/eno1.nmconnection', connection, { mode: 0o600 }),
  ]
  const disk = { device: `/dev/disk/by-id/wwn-${index}`, format: 'xfs', path: '/var', wipeFilesystem: true }
  const filesystems = index % 4 === 0 ? [disk] : []
  return yamlOf(hostConfig(name, ignition('3.2.0', { storage: { files, filesystems } }), macOf(index)))
}
