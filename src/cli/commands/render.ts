import { Command, Option } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { CODES } from '../../core/codes/index.js'
import { UserError } from '../../core/errors.js'
import { distinct, type Finding } from '../../core/finding.js'
import type { Problem } from '../../core/problem.js'
import type { Result } from '../../core/result.js'
import type { Machine } from '../../render/catalog.js'
import type { HostQuery } from '../../render/hosts/hosts.js'
import { candidatesFor } from '../../render/negotiate.js'
import { redact } from '../../render/redact.js'
import type { Renderer } from '../../render/renderer.js'
import { explain } from '../explain.js'
import { asSpec, strictOption } from '../flags.js'
import { hostOption, requireHost } from '../host-flag.js'
import { loadInputs, withInputOptions, type InputFlags } from '../inputs.js'
import { print, printJson, showFindingsOrStop, warn } from '../output.js'

interface Flags extends InputFlags {
  spec: Spec
  host?: string
  file?: string
  pretty?: boolean
  explain?: boolean
  redact?: boolean
  strict?: boolean
}

interface Request {
  renderer: Renderer
  pool: string
  host: HostQuery | undefined
}

function orStop<T>(pool: string, result: Result<T, Problem>): T {
  if (result.ok) return result.value
  showFindingsOrStop(result.findings)
  const { code, detail, remedy } = result
  if (code === 'unknown-file') throw new UserError(`pool ${pool}: ${detail}. ${remedy}`)
  throw new UserError(`pool ${pool}: ${CODES[code].title.toLowerCase()}; ${detail}`)
}

/** A broken file that this pool cannot depend on does not stop `serve`, so it does not stop this. */
function showWarnings(findings: Finding[], flags: Flags): void {
  const isShown = ({ severity }: Finding): boolean => severity === 'warning' || (severity === 'note' && !flags.explain)
  showFindingsOrStop(findings.filter(isShown), flags.strict)
}

const findingsOf = (renderer: Renderer, { pool, host }: Machine): Finding[] => [
  ...(renderer.snapshot?.findings ?? []),
  ...pool.findings,
  ...(host?.findings ?? []),
]

function printConfig({ renderer, pool, host }: Request, flags: Flags): void {
  const machine = orStop(pool, renderer.current.machine(pool, host))
  const translation = orStop(pool, renderer.current.translation(pool, candidatesFor(flags.spec), host))
  const findings = distinct([...findingsOf(renderer, machine), ...translation.findings])
  showWarnings(findings, flags)

  const answer = orStop(pool, renderer.answer(pool, [translation.spec], host))
  if (flags.explain) print(explain(machine, translation, findings))
  if (flags.redact) printJson(redact(answer.config))
  else if (!flags.explain) process.stdout.write(answer.body({ pretty: flags.pretty }).bytes)
}

function printFile({ renderer, pool, host }: Request, path: string, spec: Spec | undefined, flags: Flags): void {
  const machine = orStop(pool, renderer.current.machine(pool, host))
  showWarnings(findingsOf(renderer, machine), flags)
  process.stdout.write(orStop(pool, renderer.current.file(pool, path, host, spec)))
}

async function render(pool: string, flags: Flags, command: Command): Promise<void> {
  const { renderer, objects } = await loadInputs(flags)
  const request = { renderer, pool, host: requireHost(renderer, flags.host) }
  if (objects.api && !flags.apiserverUrl) {
    warn("note: without --apiserver-url and --bootstrap-token-dir, the node's kubeconfig is left out")
  }
  const givenSpec = command.getOptionValueSource('spec') === 'default' ? undefined : flags.spec
  if (flags.file === undefined) printConfig(request, flags)
  else printFile(request, flags.file, givenSpec, flags)
}

const fileOption = (): Option =>
  new Option('--file <path>', 'print the decoded contents of one file, or of a unit by its name').conflicts([
    'pretty',
    'explain',
    'redact',
  ])

export const renderCommand = (): Command =>
  withInputOptions(new Command('render').description('print what the server would send for a pool').argument('<pool>'))
    .option('--spec <version>', 'the newest spec that the client reads; with --file, 3.5 unless given', asSpec, '2.2.0')
    .addOption(hostOption())
    .addOption(fileOption())
    .option('--pretty', 'indent the JSON')
    .option('--explain', 'show where each file and unit came from, and what translation changed')
    .option('--redact', 'leave out contents, hashes and keys, for a bug report')
    .addOption(strictOption())
    .action(render)
