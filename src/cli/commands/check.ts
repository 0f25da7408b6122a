import { Command, Option } from 'commander'
import { UserError } from '../../core/errors.js'
import { repositoryOf } from '../../files/git.js'
import { fails } from '../../report/check.js'
import { type Approval, withApprovalErrors } from '../../repository/fleet.js'
import { type CheckFlags, pathsOf, reportOf } from '../check-inputs.js'
import { asRelease, asSpecRange, canFindCluster, lifecycleOptions, strictOption, withOptions } from '../flags.js'
import { codeQualityOf, printForGitHub } from '../forges.js'
import { namesOnlyOwnFiles, withInputOptions } from '../inputs.js'
import { print, printJson, warn } from '../output.js'
import { reportText } from '../report-text.js'

interface Flags extends CheckFlags {
  format?: 'text' | 'json' | 'github' | 'gitlab'
  json?: boolean
  failOn?: Approval
  failOnUnknown?: boolean
  verbose?: boolean
}

/** Without a path and without a cluster to look at, the Git checkout that the user stands in is meant. */
async function withInputs(paths: string[], flags: Flags): Promise<Flags> {
  if (paths.length > 0 || flags.from) return { ...flags, from: [...(flags.from ?? []), ...paths] }
  const hasOtherInput = flags.base === undefined && (canFindCluster(flags) || namesOnlyOwnFiles(flags))
  return !hasOtherInput && (await repositoryOf('.')) ? { ...flags, from: ['.'] } : flags
}

async function run(paths: string[], given: Flags): Promise<void> {
  if (given.failOn && given.base === undefined) throw new UserError('--fail-on needs a change, so give --base', 2)
  const flags = await withInputs(paths, given)
  const report = withApprovalErrors(await reportOf(flags), flags.failOn)
  const hasFailed = fails(report, flags.failOnUnknown ?? false)
  const text = (): string => reportText(report, hasFailed, flags.verbose ?? false)
  const [input = '.'] = pathsOf(flags)

  if (flags.json || flags.format === 'json') printJson(report)
  else if (flags.format === 'github') await printForGitHub(report, hasFailed, input)
  else if (flags.format === 'gitlab') {
    printJson(await codeQualityOf(report, input))
    // The report goes to a file, and the job's log gets the text.
    for (const line of text().split('\n')) warn(line)
  } else print(text())
  if (hasFailed) process.exitCode = 1
}

export const checkCommand = (): Command =>
  withOptions(withInputOptions(new Command('check')), lifecycleOptions())
    .description('show what can be served, what is wrong, and what blocks an upgrade')
    .argument('[path...]', 'the same as --from')
    .option('--base <old>', 'also judge the change from this directory, file, Git revision or cluster')
    .addOption(
      new Option('--fail-on <disruption>', 'exit with 1 if the change may do this to a node').choices([
        'reboot',
        'drain',
      ]),
    )
    .option('--to <release>', 'check each upgrade step up to this release', asRelease)
    .option('--specs <range>', 'check only the specs that your nodes use, such as "2.2 || >=3.2"', asSpecRange)
    .option(
      '--fail-on-unknown',
      'exit with 1 if an upgrade step of a repository is unknown; without --to, if anything was not checked',
    )
    .option('--verbose', 'print everything, also what is fine')
    .option('--json', 'print the report as JSON')
    .addOption(
      new Option('--format <format>', 'how to print the report')
        .choices(['text', 'json', 'github', 'gitlab'])
        .conflicts('json'),
    )
    .addOption(strictOption())
    .action(run)
