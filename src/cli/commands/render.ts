import { Command, Option } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { CODES } from '../../core/codes.js'
import { UserError } from '../../core/errors.js'
import { describe, distinct, type Finding, type Problem, type Result } from '../../core/finding.js'
import { type Origin, originOf } from '../../ignition/origin.js'
import type { Machine } from '../../render/catalog.js'
import { namedEntriesOf } from '../../render/entries.js'
import type { HostQuery } from '../../render/hosts/hosts.js'
import { candidatesFor } from '../../render/negotiate.js'
import type { Translation } from '../../render/pool-config.js'
import { redact } from '../../render/redact.js'
import type { Renderer } from '../../render/renderer.js'
import { asSpec, hostOption, requireHost, strictOption } from '../flags.js'
import { type InputFlags, loadInputs, withInputOptions } from '../inputs.js'
import { print, printJson, showFindingsOrStop, table, warn } from '../output.js'

const withoutKind = (object: string): string => object.replace('MachineConfig ', '')

function placeName({ object, file, lineOf, path }: Origin): string {
  if (!object) return 'the server'
  return file ? `${withoutKind(object)} (${file}:${lineOf?.(path)})` : withoutKind(object)
}

/** The last MachineConfig that set an entry, and those whose fields it kept. */
function sourcesOf(entry: object): string {
  const origin = originOf(entry)
  const objects = Object.values(origin.inherited ?? {}).flatMap(({ object }) => object ?? [])
  const earlier = [...new Set(objects)].filter((object) => object !== origin.object).map(withoutKind)
  return earlier.length > 0 ? `${placeName(origin)}, over ${earlier.join(', ')}` : placeName(origin)
}

/** Which MachineConfig each file and unit came from, and what translation changed. It shows no contents. */
export function explain({ pool, host }: Machine, { spec, model }: Translation, findings: Finding[]): string {
  const changes = findings.filter(({ severity }) => severity === 'change' || severity === 'note')
  const rows = namedEntriesOf(model).map(({ kind, name, value }) => [kind, name, sourcesOf(value)])
  const withHost = host ? ` with host ${host.name}` : ''
  return [
    `Pool ${pool.recipe.pool} is ${pool.name}${withHost}, in spec ${spec}.\n`,
    table([['KIND', 'NAME', 'FROM'], ...rows]),
    changes.length > 0 ? '\nWhat translation changed:' : '\nTranslation changed nothing but the form.',
    ...changes.map((found) => `  ${describe(found)}`),
  ].join('\n')
}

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
  // Which MachineConfig wins is for --explain to show.
  const isShown = ({ severity, code }: Finding): boolean =>
    severity === 'warning' || (severity === 'note' && !flags.explain && code !== 'overridden')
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
