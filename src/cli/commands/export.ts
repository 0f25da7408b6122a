import { Command } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { causeOf, UserError } from '../../core/errors.js'
import { planExport } from '../../files/export-directory.js'
import { configsToExport } from '../../render/export.js'
import { asSpecRange, hostOption, requireHost, strictOption } from '../flags.js'
import { type InputFlags, loadInputs, withInputOptions } from '../inputs.js'
import { oneLine, print, showFindingsOrStop } from '../output.js'

interface Flags extends InputFlags {
  specs: Spec[]
  out: string
  host?: string
  strict?: boolean
}

async function exportPools(flags: Flags): Promise<void> {
  const { out } = flags
  const { renderer } = await loadInputs(flags)
  const { configs, findings } = configsToExport(renderer, flags.specs, requireHost(renderer, flags.host))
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
