import { Command } from 'commander'
import type { Spec } from '../../../schemas/spec.js'
import { readRelease, type RunningRelease } from '../../cluster/operators.js'
import { UserError } from '../../core/errors.js'
import { isAtLeast, nameOf, type Release } from '../../core/release.js'
import { MOST_UPGRADE_STEPS, upgradePath } from '../../machineconfig/releases.js'
import { check, fails } from '../../report/check.js'
import type { Report } from '../../report/report.js'
import { readGivenPolicy } from '../../retirement/policy-file.js'
import { CHECKING } from '../../sources/input-file.js'
import { asRelease, asSpecRange, type LifecycleFlags, lifecycleOptions, strictOption, withOptions } from '../flags.js'
import { type InputFlags, loadInputs, withInputOptions } from '../inputs.js'
import { print, printJson } from '../output.js'
import { reportText } from '../report-text.js'

export interface CheckFlags extends InputFlags, LifecycleFlags {
  to?: Release
  specs?: Spec[]
  strict?: boolean
  json?: boolean
  failOnUnknown?: boolean
}

function requireUpgradePath({ release: from, releaseUnknown }: RunningRelease, to: Release): void {
  if (!from) {
    const hint = 'Give it as --payload-version, such as 4.20.3.'
    throw new UserError(`--to needs the running release, but ${releaseUnknown}. ${hint}`, 2)
  }
  if (!isAtLeast(to, from)) {
    throw new UserError(`--to ${nameOf(to)} is older than the running release, ${nameOf(from)}`, 2)
  }
  if (!upgradePath(from, to)) {
    const path = `from ${nameOf(from)} to ${nameOf(to)}`
    throw new UserError(`no known upgrade path of at most ${MOST_UPGRADE_STEPS} steps leads ${path}`, 2)
  }
}

/** Without any other input, a policy and a usage record are checked by themselves. */
const namesOnlyOwnFiles = ({ from, kubeconfig, context, policy, stateDir }: CheckFlags): boolean =>
  !from && !kubeconfig && !context && (policy ?? stateDir) !== undefined

export async function reportOf(flags: CheckFlags): Promise<Report> {
  const isAlone = namesOnlyOwnFiles(flags)
  const { objects, renderer } = await loadInputs(isAlone ? { ...flags, from: [] } : flags, CHECKING)
  if (flags.to) requireUpgradePath(await readRelease(objects, flags.payloadVersion), flags.to)
  const policy = flags.policy === undefined ? undefined : await readGivenPolicy(flags.policy)
  return check(objects, isAlone ? undefined : await renderer.prepare(), { ...flags, policy })
}

async function run(flags: CheckFlags): Promise<void> {
  const report = await reportOf(flags)
  // A repository alone shows nothing of who uses spec 2.
  const showsUse = report.origin !== 'repository' || flags.stateDir !== undefined
  if (flags.json) printJson(report)
  else print(reportText(report, { showsUse }))
  if (fails(report, flags.failOnUnknown ?? false)) process.exitCode = 1
}

export const checkCommand = (): Command =>
  withOptions(withInputOptions(new Command('check')), lifecycleOptions())
    .description('show what can be served, what is wrong, and what blocks an upgrade')
    .option('--to <release>', 'check each upgrade step up to this release', asRelease)
    .option('--specs <range>', 'check only the specs that your nodes use, such as "2.2 || >=3.2"', asSpecRange)
    .option(
      '--fail-on-unknown',
      'exit with 1 if an upgrade step of a repository is unknown; without --to, if anything was not checked',
    )
    .option('--json', 'print the report as JSON')
    .addOption(strictOption())
    .action(run)
