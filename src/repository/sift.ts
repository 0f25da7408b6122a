// Sorts the files of a repository by whether they can hold machine configuration, and whether that can be judged.
import { basename, dirname, join } from 'node:path'
import { type Finding, finding, isError } from '../core/finding.js'
import { isObject } from '../core/json.js'
import { plural, some } from '../core/wording.js'
import { isCompared } from '../diff/other-inputs.js'
import { kindOf } from '../kubernetes/kinds.js'
import type { Located } from '../kubernetes/objects.js'
import { isButaneConfig } from '../sources/butane.js'
import { comparedAsText, isButaneFile, isIgnitionFile, isManifest } from '../sources/input-file.js'
import { GENERATOR, withEachHintOnce } from '../sources/other-kinds.js'
import { type SourceFile, TEMPLATE_NAME } from '../sources/read-inputs.js'
import { mentionsWanted } from '../sources/wrapped.js'
import { ok } from '../core/finding.js'

export interface Sifted {
  /** The files with Kubernetes objects, and those that are only compared. */
  manifests: SourceFile[]
  butane: SourceFile[]
  ignition: SourceFile[]
  findings: Finding[]
}

const NAMES_MACHINE_CONFIG =
  /machineconfiguration\.openshift\.io\/(v\d|role)|kind["']?\s*:\s*["']?MachineConfig(Pool)?\b/i
const IGNITION_OR_BUTANE =
  /["']?ignition["']?\s*:\s*\{?\s*(["']?(version|config|security|timeouts)\b)|^variant\s*:\s*["']?(openshift|fcos|rhcos|r4e|flatcar)/m
/** Values that a template of a MachineConfig may take. */
const NAMES_NODE_SETTINGS = /machine[-_]?config|kubelet[-_]?config|kernel[-_]?arg/i
const TEMPLATE_MARK = /\{\{|\{%|<%|\$\{|\$\(/
const STATEMENT = /^\s*\{[{%]-?\s*(if|for|range|with|end\w*|include|define)\b/
const PLACEHOLDER = /\{\{.*\}\}|\$\{\w[^}]*\}|\$\(.+\)|^\$[A-Za-z_]\w*(\/|$)|[,:]\$[A-Za-z_]\w*$|<[A-Za-z][\w .:-]+>/
/** These hold the text of other programs, whose own syntax may look like a placeholder. */
const FREE_TEXT = ['annotations', 'contents', 'data', 'stringData', 'sshAuthorizedKeys', 'passwordHash', 'inline']
const PLAIN_DATA_URL = /^data:[^,]*(?<!base64),.*%/

const textOf = ({ bytes }: SourceFile): string => bytes?.toString() ?? ''

/** Whether anything in a text suggests that it holds an object or a config for nodes. */
export const mentionsMachineConfiguration = (text: string): boolean =>
  NAMES_MACHINE_CONFIG.test(text) || IGNITION_OR_BUTANE.test(text) || mentionsWanted(text)

const isForNodes = (located: Located): boolean =>
  typeof located.object.kind === 'string' && isCompared(located) && located.object.kind !== 'Kustomization'

const holdsMachineConfiguration = (file: SourceFile): boolean =>
  [...file.objects, ...(file.remainders ?? [])].some(isForNodes)

/** Whether a value that must be real is still a placeholder, as for envsubst or Ansible. */
function hasPlaceholder(value: unknown, key = ''): boolean {
  if (typeof value === 'string')
    return !FREE_TEXT.includes(key) && !PLAIN_DATA_URL.test(value) && PLACEHOLDER.test(value)
  if (Array.isArray(value)) return value.some((item) => hasPlaceholder(item, key))
  if (!isObject(value) || (FREE_TEXT.includes(key) && key !== 'contents')) return false
  return Object.entries(value).some(([name, inner]) => PLACEHOLDER.test(name) || hasPlaceholder(inner, name))
}

function isTemplate(file: SourceFile, chart: string | undefined): boolean {
  const lines = textOf(file).split('\n')
  // A unit's script may have such marks too, so one counts only where the file stops being YAML.
  const failsAtAMark = (found: Finding): boolean =>
    isError(found) &&
    (found.message.startsWith('is a template') ||
      TEMPLATE_MARK.test(lines[(found.line ?? 0) - 1] ?? '') ||
      lines.some((line) => STATEMENT.test(line)))
  const isPlaybook =
    file.objects.every(({ object }) => !('kind' in object)) && file.objects.length > 0 && mentionsWanted(textOf(file))
  if (TEMPLATE_NAME.test(file.path) || file.findings.some(failsAtAMark) || isPlaybook) return true
  if (chart !== undefined && file.path.startsWith(join(chart, 'templates/')) && textOf(file).includes('{{')) return true
  return file.objects.some(isUnfinished)
}

/** A wrapper has its own ways of filling in what is inside it. */
export function isUnfinished(located: Located): boolean {
  const isJudged = ['manifest', 'rendered'].includes(kindOf(located.object)?.role ?? '') || isButaneConfig(located)
  return isJudged && located.provenance?.via !== 'wrapper' && hasPlaceholder(located.object)
}

const asText = (file: SourceFile): SourceFile => ({
  ...file,
  ...comparedAsText(ok(file.bytes ?? Buffer.alloc(0)), file.path),
  ifBesideManifests: [],
})

const isBareIgnition = (file: SourceFile): boolean =>
  isIgnitionFile(file.path) ||
  (file.objects.length === 1 &&
    file.objects.every(
      ({ object }) => isObject(object.ignition) && 'version' in object.ignition && !('kind' in object),
    ))

export function templateFinding(path: string | undefined): Finding {
  const remedy = 'Render it, and check the result, as in: helm template . | machine-config-server check -'
  return finding(
    'warning',
    'not-checked',
    'is a template that holds machine configuration, so it is not checked',
    { file: path, path: [] },
    remedy,
  )
}

function leftOutNote(paths: string[]): Finding[] {
  if (paths.length === 0) return []
  const message = `${plural(paths.length, 'file')} cannot be read, and cannot hold machine configuration: ${some(paths, ', ', 2)}`
  return [finding('note', 'ignored-object', message, undefined, 'Nothing to do.')]
}

/** It leaves out what cannot hold machine configuration, so that none of that can fail a check. */
export function sift(files: SourceFile[]): Sifted {
  const charts = files.filter(({ path }) => basename(path) === 'Chart.yaml').map(({ path }) => dirname(path))
  const chartOf = ({ path }: SourceFile): string | undefined =>
    charts.findLast((chart) => chart === '.' || path.startsWith(`${chart}/`))
  const mentioning = new Set(
    files.filter((file) => holdsMachineConfiguration(file) || mentionsMachineConfiguration(textOf(file))),
  )
  const templates = new Set([...mentioning].filter((file) => isTemplate(file, chartOf(file))))
  const chartsForNodes = new Set([...templates].flatMap((file) => chartOf(file) ?? []))
  const withManifests = new Set(
    files.filter(({ objects }) => objects.some(isManifest)).map(({ path }) => dirname(path)),
  )
  const sifted: Sifted = { manifests: [], butane: [], ignition: [], findings: [] }
  const leftOut: string[] = []

  for (const file of files) {
    const { path, bytes, objects, findings } = file
    const isUnread = bytes === undefined || (bytes.includes(0) && findings.some(isError))
    if (templates.has(file)) {
      sifted.findings.push(templateFinding(path))
      sifted.manifests.push(asText(file))
    } else if (isUnread) {
      // Nothing tells what it holds, so only its neighbours do.
      const isSuspect = withManifests.has(dirname(path)) || !findings.some(isError) || files.length === 1
      if (isSuspect) sifted.manifests.push(file)
      else
        sifted.findings.push(
          ...findings.map((found): Finding => ({ ...found, severity: 'warning', code: 'not-checked' })),
        )
    } else if (isButaneFile(path) || (mentioning.has(file) && objects.some(isButaneConfig))) {
      sifted.butane.push(file)
    } else if (isBareIgnition(file)) {
      sifted.ignition.push(file)
      sifted.manifests.push({
        ...asText(file),
        remainders: comparedAsText(ok(bytes), `${path.replace(/\.ign$/, '')}.ign`).remainders,
      })
    } else if (
      mentioning.has(file) ||
      (withManifests.has(dirname(path)) && objects.length === 0 && !findings.some(isError) && !TEMPLATE_NAME.test(path))
    ) {
      sifted.manifests.push(file)
    } else {
      if (findings.some(isError)) leftOut.push(path)
      const isPlain = objects.some(({ object }) => typeof object.kind !== 'string')
      const feedsTemplate =
        isPlain &&
        (chartsForNodes.has(chartOf(file) ?? '')
          ? basename(path) !== 'Chart.yaml'
          : templates.size > 0 && NAMES_NODE_SETTINGS.test(textOf(file)))
      const kept = objects.filter(({ object }) => typeof object.kind === 'string')
      sifted.manifests.push(feedsTemplate ? asText(file) : { path, bytes, objects: kept, findings: [] })
    }
  }
  // The hint at a generator stands once for the whole repository.
  const isHint = ({ message }: Finding): boolean => message === GENERATOR
  const hints = withEachHintOnce(sifted.manifests.flatMap(({ findings }) => findings.filter(isHint)))
  const manifests = sifted.manifests.map((file) => ({
    ...file,
    findings: file.findings.filter((found) => !isHint(found)),
  }))
  return { ...sifted, manifests, findings: [...sifted.findings, ...hints, ...leftOutNote(leftOut)] }
}
