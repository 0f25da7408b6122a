import { readFileSync } from 'node:fs'
import { NO_OPTIONS } from '../../dist/src/ignition/context.js'
import { migrateMachineConfig } from '../../dist/src/migrate/machine-config.js'
import { toMachineConfig } from '../../dist/src/machineconfig/objects.js'
import { machineConfig } from '../helpers/manifests.js'

/** See test/fixtures/translation/README.md. */
export const recorded = JSON.parse(
  readFileSync(new URL('../fixtures/translation/conversions.json', import.meta.url), 'utf8'),
)

export function migrated(config, to = '3.2.0', { options = NO_OPTIONS, labels, release } = {}) {
  const object = machineConfig('50-a', 'worker', config)
  const metadata = { ...object.metadata, ...(labels && { labels }) }
  const result = migrateMachineConfig(
    toMachineConfig({ ...object, metadata }, { path: [] }).value,
    to,
    options,
    release,
  )
  const findings = result.ok ? result.value.findings : result.findings
  const shown = findings.filter(({ severity }) => severity !== 'change')
  return {
    config: result.value?.config,
    said: shown.map(({ code, path = '' }) => `${code} ${path.replace('spec.config', '')}`.trim()),
  }
}

export const updatesNodes = ({ said }) => said.includes('updates-nodes')
