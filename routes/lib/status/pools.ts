import { isSpec2 } from '../../../src/core/versions.js'
import { withoutPatch } from '../../../src/core/wording.js'
import type { BootSourceReport, PoolReport, Report, SpecState, UsageReport } from '../../../src/report/report.js'
import type { Capability } from '../../../src/retirement/capabilities.js'
import { latest } from '../../../src/usage/coverage.js'
import {
  advice,
  html,
  remark,
  tableOf,
  tableSection,
  time,
  Wide,
  word,
  type Html,
  type Section,
  type Tone,
} from './parts.js'

/** Neighbouring specs that show the same text. */
interface Band {
  text: string
  tone?: Tone
  specs: string[]
}

const TONES: Record<SpecState, Tone> = { served: 'good', refused: 'caution', broken: 'bad', retired: 'muted' }
const USES = { InUse: 'in use', Quiet: 'quiet', Unknown: 'unknown' }

const LEGEND = html`${word('refused', TONES.refused)}: the pool uses a field that the spec lacks.
${word('broken', TONES.broken)}: an input has an error. ${word('retired', TONES.retired)}: the policy turned it off.`

export const isBroken = ({ specs }: PoolReport): boolean => Object.values(specs).includes('broken')

function bandCell({ text, tone, specs }: Band): Wide {
  const range = specs.length > 1 ? `${specs[0]} to ${specs.at(-1)}` : specs[0]
  return new Wide(html`<td colspan="${specs.length}" data-head="${range}">${word(text, tone)}</td>`)
}

function bandedRow(label: Html, singles: Band[]): (Html | Wide)[] {
  const bands: Band[] = []
  for (const single of singles) {
    const last = bands.at(-1)
    if (last?.text === single.text) last.specs.push(...single.specs)
    else bands.push(single)
  }
  return [label, ...bands.map(bandCell)]
}

function poolRow({ name, specs }: PoolReport): (Html | Wide)[] {
  const singles = Object.entries(specs).map(([spec, text]) => ({
    text,
    tone: TONES[text],
    specs: [withoutPatch(spec)],
  }))
  return bandedRow(html`<b>${name}</b>`, singles)
}

function retirementLabel({ state, retiresIn }: Capability): string {
  if (state === 'off') return 'off'
  if (state === 'implicit') return 'kept on'
  return retiresIn ? `in ${retiresIn}` : 'not planned'
}

/** A spec that is off cannot be in use, however recent its last fetch. */
function useLabel({ spec, state, use }: Capability, { entries }: UsageReport): string {
  const last = latest(entries.filter((entry) => entry.spec === spec && entry.named).map((entry) => entry.last))
  return state === 'off' && last ? `last fetched on ${last.slice(0, 10)}` : USES[use]
}

export function poolsSection({ pools, capabilities, usage }: Report): Section {
  const specRow = (label: string, textOf: (capability: Capability) => string): (Html | Wide)[] => {
    const singles = capabilities.map((capability) => ({
      text: textOf(capability),
      specs: [withoutPatch(capability.spec)],
    }))
    return bandedRow(html`<i>${label}</i>`, singles)
  }
  const brokenFirst = pools.toSorted((a, b) => Number(isBroken(b)) - Number(isBroken(a)))
  const rows = [
    specRow('Use of the spec', (capability) => useLabel(capability, usage)),
    specRow('Retirement', retirementLabel),
    ...brokenFirst.map(poolRow),
  ]
  const heads = ['Pool', ...capabilities.map(({ spec }) => withoutPatch(spec))]
  return {
    id: 'pools',
    title: 'Pools by specs',
    count: pools.length,
    table: tableOf(heads, rows, (row) => row),
    below: remark(LEGEND),
  }
}

export function nodesSection({ pools }: Report): Section[] {
  const rows = pools.flatMap(({ name, paused, nodes }) => {
    if (!nodes?.total && !paused) return []
    const degraded = nodes?.degraded ? word(String(nodes.degraded), 'bad') : nodes?.degraded
    return [[name, paused ? 'yes' : 'no', nodes?.total, nodes?.updated, nodes?.updating, degraded, nodes?.held]]
  })
  const heads = ['Pool', 'Paused', 'Nodes', 'Updated', 'Updating', 'Degraded', 'Held']
  return tableSection('nodes', 'Nodes by pool', heads, rows)
}

export function holdsSection({ holds }: Report): Section[] {
  const rows = holds.map(({ node, pool, since, reason }) => [node, pool, time(since), reason])
  return tableSection('holds', 'Holds', ['Node', 'Pool', 'Since (UTC)', 'Reason'], rows)
}

const VERDICTS: Record<BootSourceReport['verdict'], Tone> = { failing: 'bad', unknown: 'caution', ready: 'good' }

export function bootSourcesSection({ bootSources }: Report): Section[] {
  const worstFirst = Object.keys(VERDICTS).flatMap((wanted) => bootSources.filter(({ verdict }) => verdict === wanted))
  const rows = worstFirst.map(({ kind, name, verdict, reason, remedy, secret, spec }) => [
    html`${kind} <b>${name}</b>`,
    word(verdict, VERDICTS[verdict]),
    [reason, remedy && remark(advice(remedy))],
    secret,
    spec && word(spec, isSpec2(spec) ? 'caution' : undefined),
  ])
  const heads = ['Boot source', 'Verdict', 'Reason', 'User-data Secret', 'Spec of the pointer config']
  return tableSection('boot-sources', 'Would a new machine join?', heads, rows)
}
