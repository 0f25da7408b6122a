// The report for a pull request: GitHub's annotations and summary, and GitLab's Code Quality report.
import { appendFile, realpath } from 'node:fs/promises'
import { relative, resolve } from 'node:path'
import { causeOf, UserError } from '../core/errors.js'
import { describe, distinct, type Finding, strictly } from '../core/finding.js'
import { sha256 } from '../core/json.js'
import { addTo } from '../core/lists.js'
import type { Review } from '../diff/effect.js'
import { repositoryOf } from '../files/git.js'
import { findingsBesideSteps, type Report } from '../report/report.js'
import { fleetRows, reviewLines } from './diff-text.js'
import { clustersOf, print, printable } from './output.js'

const COMMANDS = { error: 'error', warning: 'warning', note: 'notice', change: 'notice' }
const GITLAB_SEVERITIES = { error: 'critical', warning: 'minor', note: 'info', change: 'info' }
/** GitHub drops a summary of more than 1 MiB. */
const MOST_LISTED = 100
/** GitHub shows only this many annotations of each level for one step. */
const MOST_ANNOTATIONS = 10

// The runner decodes exactly these characters, so no other may be encoded.
const commandText = (text: string): string => printable(text).replace(/[%\r\n]/g, encodeURIComponent)
const commandProperty = (text: string): string => commandText(text).replace(/[:,]/g, encodeURIComponent)

/** What Markdown would take as markup, HTML, a link or the end of a line becomes a character reference. */
const markdownText = (text: string): string =>
  printable(text).replace(/[\\`*_~[\]<>|&#$@\n]|:(?=\/\/)|(?<=www)\./gi, (character) => `&#${character.charCodeAt(0)};`)

type Placed = Finding & { isPlaced: boolean }

/** The forge shows the file of a finding that is placed. */
const textOf = (found: Placed): string =>
  describe(found.isPlaced ? { ...found, file: undefined } : found) + clustersOf(found)

/** A file outside the repository, or standard input, has no place in the pull request. */
async function inRepository(found: Finding, top: string): Promise<Placed> {
  if (found.file === undefined || found.file === 'standard input') return { ...found, isPlaced: false }
  const file = relative(top, await realpath(found.file).catch(() => resolve(found.file ?? '')))
  return file.startsWith('../') ? { ...found, isPlaced: false } : { ...found, file, isPlaced: true }
}

function annotation(found: Placed): string {
  const { severity, rule, file, line, remedy, isPlaced } = found
  const properties = Object.entries({ ...(isPlaced && { file, line }), title: rule })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${commandProperty(String(value))}`)

  return `::${COMMANDS[severity]} ${properties.join(',')}::${commandText(`${textOf(found)}\n${remedy}`)}`
}

/** Errors come first. Where a level has too many, its last annotation counts the rest. */
function annotations(findings: Placed[]): string[] {
  return [...new Set(Object.values(COMMANDS))].flatMap((command) => {
    const ofLevel = findings.filter(({ severity }) => COMMANDS[severity] === command)
    if (ofLevel.length <= MOST_ANNOTATIONS) return ofLevel.map(annotation)
    const shown = ofLevel.slice(0, MOST_ANNOTATIONS - 1).map(annotation)
    return [...shown, `::${command}::And ${ofLevel.length - shown.length} more, which the summary lists.`]
  })
}

function section(title: string, entries: string[]): string[] {
  const more = entries.length > MOST_LISTED ? [`And ${entries.length - MOST_LISTED} more.`] : []
  const listed = [...entries.slice(0, MOST_LISTED), ...more].map((entry) => `- ${markdownText(entry)}`)
  return entries.length > 0 ? [`### ${title}\n\n${listed.join('\n')}`] : []
}

function changeSections(change: Review | undefined): string[] {
  const title = 'What the change does to running nodes'
  const [heads, ...rows] = fleetRows(change)
  if (!heads) return section(title, reviewLines(change))
  const line = (cells: string[]): string => `| ${cells.map(markdownText).join(' | ')} |`
  const table = [line(heads), '|---|---|---|', ...rows.slice(0, MOST_LISTED).map(line)].join('\n')
  const more = rows.length > MOST_LISTED ? [`And ${rows.length - MOST_LISTED} more.`] : []
  return [`### ${title}`, table, ...[...more, ...reviewLines(change)].map(markdownText)]
}

function summaryOf({ change, upgrade = [] }: Report, findings: Finding[], hasFailed: boolean): string {
  const sections = [
    `## The check of MachineConfigs ${hasFailed ? 'failed' : 'passed'}`,
    ...changeSections(change),
    ...section(
      'Upgrade steps',
      upgrade.map(({ release, verdict }) => `To ${release}: ${verdict}`),
    ),
    ...section(
      'Findings',
      findings.map((found) => `${found.severity}: ${describe(found)}${clustersOf(found)}. ${found.remedy}`),
    ),
  ]
  return `${sections.join('\n\n')}\n`
}

/** `input` is a path in the repository. */
async function placedFindings(report: Report, input: string): Promise<Placed[]> {
  const top = (await repositoryOf(input)) ?? process.env.GITHUB_WORKSPACE ?? process.env.CI_PROJECT_DIR ?? '.'
  const blockers = (report.upgrade ?? []).flatMap((step) => step.blockers)
  const all = [...blockers.map(strictly(true)), ...findingsBesideSteps(report)]
  return Promise.all(distinct(all).map((found) => inRepository(found, top)))
}

/** GitLab tells new findings from old ones by their fingerprints, so a line number is no part of one. */
export async function codeQualityOf(report: Report, input: string): Promise<unknown[]> {
  const seen = new Map<string, Finding[]>()
  return (await placedFindings(report, input)).map((found) => {
    const { severity, rule, file, line = 1, object, message, remedy, isPlaced } = found
    const identity = JSON.stringify([rule, file, object, message])
    addTo(seen, identity, found)
    return {
      description: printable(`${textOf(found)}. ${remedy}`),
      check_name: rule,
      fingerprint: sha256(`${identity} ${seen.get(identity)?.length}`),
      severity: GITLAB_SEVERITIES[severity],
      location: { path: isPlaced ? file : '.', lines: { begin: line } },
    }
  })
}

/** Without GITHUB_STEP_SUMMARY, the summary follows the annotations. */
export async function printForGitHub(report: Report, hasFailed: boolean, input: string): Promise<void> {
  const findings = await placedFindings(report, input)
  for (const line of annotations(findings)) process.stdout.write(`${line}\n`)

  const summary = summaryOf(report, findings, hasFailed)
  const summaryFile = process.env.GITHUB_STEP_SUMMARY
  if (!summaryFile) return print(summary.trimEnd())
  await appendFile(summaryFile, summary).catch((error: unknown) => {
    throw new UserError(`cannot write the summary to ${summaryFile}: ${causeOf(error)}`)
  })
}
