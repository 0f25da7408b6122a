import { existsSync } from 'node:fs'
import { Command, Option } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { readRelease } from '../../cluster/operators.js'
import { readState } from '../../cluster/state.js'
import { UserError } from '../../core/errors.js'
import type { Release } from '../../core/versions.js'
import type { State } from '../../diff/effect.js'
import { isCompared } from '../../diff/other-inputs.js'
import type { Objects } from '../../kubernetes/objects.js'
import { check, fails } from '../../report/check.js'
import type { Report } from '../../report/report.js'
import { readGivenPolicy } from '../../retirement/policy-file.js'
import { beforeAndAfter, onlyInCluster, withTheirPools } from '../../sources/base.js'
import { CHECKING } from '../../sources/input-file.js'
import { readRevision } from '../../sources/revision.js'
import { asRelease, asSpecRange, type LifecycleFlags, lifecycleOptions, strictOption, withOptions } from '../flags.js'
import { printForGitHub } from '../github.js'
import { namesOnlyOwnFiles, openObjects, rendererOf, withInputOptions, type InputFlags } from '../inputs.js'
import { print, printJson } from '../output.js'
import { reportText } from '../report-text.js'

export interface CheckFlags extends InputFlags, LifecycleFlags {
  base?: string
  format?: 'text' | 'json' | 'github'
  to?: Release
  specs?: Spec[]
  strict?: boolean
  json?: boolean
  failOnUnknown?: boolean
  verbose?: boolean
}

const pathsOf = ({ from = [] }: CheckFlags): string[] => from.filter((input) => typeof input === 'string')

function openBase(base: string, flags: CheckFlags): Promise<Objects> {
  if (!flags.from) throw new UserError('--base needs the changed inputs, given as --from', 2)
  if (base === 'cluster') return openObjects({ ...flags, from: undefined }, CHECKING)
  if (base === '-' && flags.from.includes('-'))
    throw new UserError('only one of --from and --base can be standard input', 2)
  if (base === '-' || existsSync(base)) return openObjects({ ...flags, from: [base] }, CHECKING)
  return readRevision(base, pathsOf(flags), { ...CHECKING, exclude: flags.exclude })
}

/** Both sides of a change are merged afresh, as the operator would. */
async function stateOf(objects: Objects, flags: CheckFlags): Promise<State> {
  const renderer = await rendererOf(objects, { ...flags, rerender: true, keepsMistakes: true }, CHECKING)
  return readState(objects, renderer.current, flags.payloadVersion)
}

async function openChange(base: Objects, files: Objects, flags: CheckFlags): Promise<[Objects, [State, State]?]> {
  const isApplied = base.origin !== 'repository' && files.origin === 'repository'
  const [before, after] = isApplied ? await beforeAndAfter(base, files, isCompared) : [base, files]
  const old = { ...(await stateOf(before, flags)), onlyInCluster: isApplied ? await onlyInCluster(base, files) : [] }
  return [isApplied ? withTheirPools(files, after) : files, [old, await stateOf(after, flags)]]
}

export async function reportOf(given: CheckFlags): Promise<Report> {
  const base = given.base === undefined ? undefined : await openBase(given.base, given)
  // The change is for the cluster that runs the base.
  const flags = { ...given, payloadVersion: given.payloadVersion ?? (base && (await readRelease(base)).version) }
  const isAlone = namesOnlyOwnFiles(flags)
  const inputFlags = isAlone ? { ...flags, from: [] } : flags
  const inputs = await openObjects(inputFlags, CHECKING)
  const [objects, change] = base ? await openChange(base, inputs, flags) : [inputs]
  const renderer = await rendererOf(objects, inputFlags, CHECKING)

  const policy = flags.policy === undefined ? undefined : await readGivenPolicy(flags.policy)
  return check(objects, isAlone ? undefined : await renderer.prepare(), { ...flags, policy, change })
}

async function run(flags: CheckFlags): Promise<void> {
  const report = await reportOf(flags)
  const hasFailed = fails(report, flags.failOnUnknown ?? false)

  if (flags.json || flags.format === 'json') printJson(report)
  else if (flags.format === 'github') await printForGitHub(report, hasFailed, pathsOf(flags)[0] ?? '.')
  else print(reportText(report, hasFailed, flags.verbose ?? false))
  if (hasFailed) process.exitCode = 1
}

export const checkCommand = (): Command =>
  withOptions(withInputOptions(new Command('check')), lifecycleOptions())
    .description('show what can be served, what is wrong, and what blocks an upgrade')
    .option('--base <old>', 'also judge the change from this directory, file, Git revision or cluster')
    .option('--to <release>', 'check each upgrade step up to this release', asRelease)
    .option('--specs <range>', 'check only the specs that your nodes use, such as "2.2 || >=3.2"', asSpecRange)
    .option(
      '--fail-on-unknown',
      'exit with 1 if an upgrade step of a repository is unknown; without --to, if anything was not checked',
    )
    .option('--verbose', 'print everything, also what is fine')
    .option('--json', 'print the report as JSON')
    .addOption(
      new Option('--format <format>', 'how to print the report').choices(['text', 'json', 'github']).conflicts('json'),
    )
    .addOption(strictOption())
    .action(run)
