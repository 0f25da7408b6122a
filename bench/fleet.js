// `check` at the root of a repository with ten overlays, against kustomize alone.
import { delimiter, dirname, join } from 'node:path'
import { directory } from '../test/helpers/files.js'
import { machineConfig, textFile, withFiles } from '../test/helpers/manifests.js'
import { launch } from '../test/helpers/processes.js'
import { program } from '../test/helpers/programs.js'
import { costOfCommand, median, millisecondsOf } from './measure.js'

const OVERLAYS = 10
const COMPONENTS = 150
const MACHINE_CONFIGS = 10
const RUNS = 3

const named = (count, stem) => Array.from({ length: count }, (_, index) => `${stem}-${index}`)
const kustomization = (resources) => JSON.stringify({ resources })
const config = (name) => machineConfig(name, 'worker', withFiles(textFile(`/etc/${name}`, 'a line\n'.repeat(50))))

function component(name) {
  const metadata = { name, namespace: name }
  return [
    [`base/${name}/kustomization.yaml`, kustomization(['namespace.yaml', 'subscription.yaml'])],
    [`base/${name}/namespace.yaml`, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }],
    [
      `base/${name}/subscription.yaml`,
      {
        apiVersion: 'operators.coreos.com/v1alpha1',
        kind: 'Subscription',
        metadata,
        spec: { name, channel: 'stable' },
      },
    ],
  ]
}

export async function fleet(report) {
  const [overlays, components, configs] = [
    named(OVERLAYS, 'cluster'),
    named(COMPONENTS, 'operator'),
    named(MACHINE_CONFIGS, '50-shared'),
  ]
  const top = directory(
    Object.fromEntries([
      ['base/kustomization.yaml', kustomization([...components, ...configs.map((name) => `${name}.yaml`)])],
      ...components.flatMap(component),
      ...configs.map((name) => [`base/${name}.yaml`, config(name)]),
      ...overlays.flatMap((name) => [
        [`${name}/kustomization.yaml`, kustomization(['../base', 'own.yaml'])],
        [`${name}/own.yaml`, config(`60-${name}`)],
      ]),
    ]),
  )
  process.env.PATH = dirname(program('kubectl')) + delimiter + process.env.PATH
  const [alone, ours] = [[], []]
  for (let run = 0; run < RUNS; run++) {
    alone.push(
      await millisecondsOf(async () => {
        for (const name of overlays) await launch(program('kubectl'), ['kustomize', join(top, name)]).ended
      }),
    )
    const { ms, stdout } = await costOfCommand(['check', top, '--json'], 0)
    if (JSON.parse(stdout).findings.length > 0) throw new Error('an overlay was not built')
    ours.push(ms)
  }
  const ratio = median(ours) / median(alone)
  const measured = `${(median(ours) / 1000).toFixed(1)} s, ${ratio.toFixed(2)} times`
  report.goal(
    `${OVERLAYS} overlays, in 1.5 times kustomize's ${(median(alone) / 1000).toFixed(1)} s`,
    measured,
    ratio <= 1.5,
  )
}
