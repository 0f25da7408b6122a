import { Command } from 'commander'
import { UserError } from '../../core/errors.js'
import { isError } from '../../core/finding.js'
import { isAtLeast, MOST_UPGRADE_STEPS, nameOf, upgradePath, type Release } from '../../core/release.js'
import type { RunningRelease } from '../../retirement/cluster-version.js'
import { checkedReport, lookAtInputs, type CheckFlags, type CheckReport } from '../check/checked-report.js'
import { asRelease, asSpecRange, lifecycleOptions, strictOption, withOptions } from '../flags.js'
import { withInputOptions } from '../inputs.js'
import { print, printJson } from '../output.js'
import { reportText } from '../report-text.js'

interface Flags extends CheckFlags {
  json?: boolean
  failOnUnknown?: boolean
}

function requireUpgradePath(running: RunningRelease, to: Release): void {
  if (!running.ok) {
    const hint = 'Give it as --payload-version, such as 4.20.3.'
    throw new UserError(`--to needs the running release, but ${running.why}. ${hint}`, 2)
  }
  const from = running.value.release
  if (!isAtLeast(to, from)) {
    throw new UserError(`--to ${nameOf(to)} is older than the running release, ${nameOf(from)}`, 2)
  }
  if (!upgradePath(from, to)) {
    const path = `from ${nameOf(from)} to ${nameOf(to)}`
    throw new UserError(`no known upgrade path of at most ${MOST_UPGRADE_STEPS} steps leads ${path}`, 2)
  }
}

function hasUnknown({ upgrade, notChecked }: CheckReport): boolean {
  return upgrade ? upgrade.some(({ verdict }) => verdict === 'unknown') : notChecked.length > 0
}

function fails(report: CheckReport, { failOnUnknown }: Flags): boolean {
  const isBlocked = report.upgrade?.some(({ verdict }) => verdict === 'blocked') ?? false
  return report.findings.some(isError) || isBlocked || (failOnUnknown === true && hasUnknown(report))
}

async function check(flags: Flags): Promise<void> {
  const seen = await lookAtInputs(flags)
  if (flags.to) requireUpgradePath(seen.cluster.running, flags.to)
  const report = await checkedReport(seen, flags)
  // A repository alone shows nothing of who uses spec 2.
  const showsUse = !seen.cluster.isRepository || flags.stateDir !== undefined
  if (flags.json) printJson(report)
  else print(reportText(report, { showsUse }))
  if (fails(report, flags)) process.exitCode = 1
}

export const checkCommand = (): Command =>
  withOptions(withInputOptions(new Command('check')), lifecycleOptions())
    .description('show what can be served, what is wrong, and what blocks an upgrade')
    .option('--to <release>', 'check each upgrade step up to this release', asRelease)
    .option('--specs <range>', 'check only the specs that your nodes use, such as "2.2 || >=3.2"', asSpecRange)
    .option('--fail-on-unknown', 'exit with 1 if an upgrade step is unknown; without --to, if anything was not checked')
    .option('--json', 'print the report as JSON')
    .addOption(strictOption())
    .action(check)
