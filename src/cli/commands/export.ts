import { Command } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { causeOf, UserError } from '../../core/errors.js'
import { type Finding, finding, isError, needsAttention } from '../../core/finding.js'
import { type ExportedConfig, planExport } from '../../files/export-directory.js'
import type { Catalog } from '../../render/catalog.js'
import type { HostQuery } from '../../render/hosts/hosts.js'
import { candidatesFor } from '../../render/negotiate.js'
import type { Renderer } from '../../render/renderer.js'
import { asSpecRange, hostOption, requireHost, strictOption } from '../flags.js'
import { type InputFlags, loadInputs, withInputOptions } from '../inputs.js'
import { oneLine, print, showFindingsOrStop } from '../output.js'

interface Flags extends InputFlags {
  specs: Spec[]
  out: string
  host?: string
  strict?: boolean
}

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

function collect(renderer: Renderer, specs: Spec[], host: HostQuery | undefined): Collected {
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

async function exportPools(flags: Flags): Promise<void> {
  const { out } = flags
  const { renderer } = await loadInputs(flags)
  const { configs, findings } = collect(renderer, flags.specs, requireHost(renderer, flags.host))
  const plan = await planExport(out, configs)
  showFindingsOrStop([...findings, ...plan.findings], flags.strict)

  const written = await plan.write().catch((error: unknown) => {
    throw new UserError(`cannot write to ${out}: ${causeOf(error)}`)
  })
  for (const path of written) print(oneLine(path))
}

export const exportCommand = (): Command =>
  withInputOptions(new Command('export').description('write every pool as static files, for a disconnected site'))
    .requiredOption('--specs <range>', 'a semver range, such as "2.2 || >=3.2"', asSpecRange)
    .requiredOption('--out <dir>', 'where to write')
    .addOption(hostOption())
    .addOption(strictOption())
    .action(exportPools)
