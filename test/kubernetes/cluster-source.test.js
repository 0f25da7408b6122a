import { openCluster } from '../../dist/src/sources/follow.js'
import { line, mockApi, object, status } from '../helpers/kubernetes-mock.js'
import { machineConfig, renderedPool } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

t.test('a pool whose new config cannot be fetched keeps the old one until it can', async (t) => {
  const items = {
    machineconfigpools: [renderedPool('worker', 'rendered-1')],
    machineconfigs: [object('rendered-1'), object('rendered-2')],
  }
  const watches = {}
  let failing = true
  const { api, log } = await mockApi(t, (response, { pathname, watch }) => {
    const name = pathname.split('/').at(-1)
    if (watch) watches[name] = response
    else if (name === 'rendered-2' && failing) status(503)(response)
    else
      response.end(
        JSON.stringify(
          name.startsWith('rendered-')
            ? machineConfig(name)
            : { items: items[name], metadata: { resourceVersion: '1' } },
        ),
      )
  })
  const source = await openCluster(api, undefined, log)
  t.teardown(() => source.close())
  const names = () => [
    source.snapshot().pools[0].value.status.configuration.name,
    ...source.snapshot().machineConfigs.map(({ name }) => name),
  ]
  await until(() => source.snapshot() && watches.machineconfigpools)
  watches.machineconfigpools.write(line('MODIFIED', renderedPool('worker', 'rendered-2')))
  await until(source.outage)
  t.strictSame(names(), ['rendered-1', 'rendered-1'])
  failing = false
  await until(() => !source.outage())
  t.strictSame(names(), ['rendered-2', 'rendered-2'])
})
