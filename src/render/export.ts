// Every pool in every spec that was asked for.
import type { Spec } from '../../schemas/spec.js'
import { finding, isError, needsAttention, type Finding } from '../core/finding.js'
import type { ExportedConfig } from '../files/export-directory.js'
import { Catalog } from './catalog.js'
import type { HostQuery } from './hosts/hosts.js'
import { candidatesFor } from './negotiate.js'
import { Renderer } from './renderer.js'

interface Collected {
  configs: ExportedConfig[]
  findings: Finding[]
}

/** Other hosts are not exported, so their mistakes do not count. */
function inputFindings(rendering: Catalog, host: HostQuery | undefined): Finding[] {
  const ofPools = [...rendering.poolNames].flatMap((pool) => {
    const machine = rendering.machine(pool, host)
    return machine.ok ? [...machine.value.pool.findings, ...(machine.value.host?.findings ?? [])] : machine.findings
  })
  return [...(rendering.snapshot?.findings ?? []), ...ofPools].filter(needsAttention)
}

export function configsToExport(renderer: Renderer, specs: Spec[], host: HostQuery | undefined): Collected {
  const findings = inputFindings(renderer.current, host)
  const configs: ExportedConfig[] = []
  for (const pool of renderer.poolNames) {
    for (const spec of specs) {
      const answer = renderer.answer(pool, candidatesFor(spec), host)
      if (answer.ok) {
        const { value } = answer
        configs.push({ pool, host: value.host, spec, version: value.spec, bytes: value.body().bytes })
      } else if (answer.code === 'untranslatable') {
        const message = `pool ${pool} is not written in spec ${spec}: ${answer.detail}`
        findings.push(finding('warning', 'untranslatable', message))
      } else findings.push(...answer.findings)
    }
  }
  if (configs.length === 0 && !findings.some(isError)) {
    const message = 'no pool can be served in these specs'
    findings.push(finding('error', 'missing-input', message, undefined, 'Run check to see which can.'))
  }
  return { configs, findings }
}
