import { Command } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { CODES } from '../../core/codes/index.js'
import { UserError } from '../../core/errors.js'
import type { Problem } from '../../core/problem.js'
import type { Result } from '../../core/result.js'
import { Answer } from '../../render/answer.js'
import { redact } from '../../render/redact.js'
import { candidatesFor } from '../../render/renderer.js'
import { explain } from '../explain.js'
import { asSpec, strictOption } from '../flags.js'
import { loadInputs, withInputOptions, type InputFlags } from '../inputs.js'
import { print, printJson, showFindingsOrStop, warn } from '../output.js'

interface Flags extends InputFlags {
  spec: Spec
  pretty?: boolean
  explain?: boolean
  redact?: boolean
  strict?: boolean
}

function orStop<T extends object>(pool: string, result: Result<T, Problem>): T {
  if (result.ok) return result.value
  showFindingsOrStop(result.findings)
  throw new UserError(`pool ${pool}: ${CODES[result.code].title.toLowerCase()}; ${result.detail}`)
}

async function render(pool: string, flags: Flags): Promise<void> {
  const { renderer, api } = await loadInputs(flags)
  const config = orStop(pool, renderer.config(pool))
  const translation = orStop(pool, renderer.translation(pool, candidatesFor(flags.spec)))
  const findings = [...(renderer.snapshot?.findings ?? []), ...config.findings, ...translation.findings]
  // A broken file that this pool cannot depend on does not stop `serve`, so it does not stop this.
  showFindingsOrStop(
    findings.filter(({ severity }) => severity === 'warning' || (severity === 'note' && !flags.explain)),
    flags.strict,
  )
  if (api && !flags.apiserverUrl)
    warn("note: without --apiserver-url and --bootstrap-token-dir, the node's kubeconfig is left out")

  if (flags.explain) print(explain(pool, config, translation))
  if (flags.redact) printJson(redact(translation.config))
  else if (!flags.explain)
    process.stdout.write(new Answer(translation.spec, translation.config).body(flags.pretty).bytes)
}

export const renderCommand = (): Command =>
  withInputOptions(new Command('render').description('print what the server would send for a pool').argument('<pool>'))
    .option('--spec <version>', 'the newest spec that the client reads', asSpec, '2.2.0')
    .option('--pretty', 'indent the JSON')
    .option('--explain', 'show where each file and unit came from, and what translation changed')
    .option('--redact', 'leave out contents, hashes and keys, for a bug report')
    .addOption(strictOption())
    .action(render)
