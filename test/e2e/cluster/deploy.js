import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { directory, file, write } from '../../helpers/files.js'
import { documentsOf, testWithCluster } from '../../helpers/kubernetes.js'
import { clusterVersion, NAMESPACE, OBSERVER_NAMESPACE } from '../../helpers/kubernetes-objects.js'
import { controllerConfig, machineConfig, renderedPool, withFiles } from '../../helpers/manifests.js'
import { ROOT } from '../../helpers/programs.js'
import { NEW_NODE, request, startServer, withDefaults } from '../../helpers/server.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'

const INSTALLS = [
  { path: '.', user: 'ours', namespace: NAMESPACE },
  { path: 'observe', user: 'observer', namespace: OBSERVER_NAMESPACE },
  { path: 'beside', user: 'beside', namespace: NAMESPACE },
]
const DRY_RUN = ['apply', '--server-side', '--force-conflicts', '--dry-run=server', '--validate=strict', '-f', '-']
const SETTING = /\$\((\w+)\)/
const PORT_FLAG = /^--(?:secure|metrics|admission)-port=(\d+)$/
const TOKEN = 'the-token-of-the-nodes'

const identityOf = ({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`
const ofKind = (objects, ...kinds) => objects.filter(({ kind }) => kinds.includes(kind))
const podOf = (objects) => ofKind(objects, 'DaemonSet', 'Deployment')[0].spec.template

testWithCluster(t, 'the three installs', async (t, cluster) => {
  await cluster.create(controllerConfig(), clusterVersion('4.20.3'))
  await cluster.create(machineConfig('rendered-1', undefined, withFiles()), renderedPool('worker', 'rendered-1'))

  const withWebhooks = directory({}, join(ROOT, 'deploy'))
  const built = {}
  for (const { path } of INSTALLS) {
    const kustomization = join(withWebhooks, path, 'kustomization.yaml')
    write(kustomization, readFileSync(kustomization, 'utf8').replace('# components:', 'components:'))
    const { code, stdout, stderr } = await cluster.kubectl(['kustomize', join(withWebhooks, path)])
    t.strictSame([code, stderr], [0, ''], `${path} builds`)
    built[path] = { text: stdout, objects: documentsOf(stdout) }
  }

  /** Starts the pod's command, with the test's files in place of its volumes and free ports in place of its own. */
  async function startAsDeployed(t, { path, user, namespace }) {
    const { objects } = built[path]
    const { containers, volumes } = podOf(objects).spec
    const [{ args, envFrom }] = containers
    const dataOf = (name) => objects.find((object) => identityOf(object) === `ConfigMap ${namespace}/${name}`).data
    const settings = envFrom && dataOf(envFrom[0].configMapRef.name)
    const policy = dataOf(volumes.find(({ name }) => name === 'policy').configMap.name)['policy.yaml']
    const [command, ...flags] = args
      .filter((arg) => !PORT_FLAG.test(arg))
      .map((arg) => arg.replace(SETTING, (_, name) => settings[name]))
      .map((arg) => arg.replace('/etc/mcs/policy/policy.yaml', file('policy.yaml', policy)))
      .map((arg) => arg.replace('/etc/mcs/tokens/tokens', file('tokens', TOKEN)))
    const access =
      command === 'start' ? cluster.startArgs(user) : [command, `--kubeconfig=${cluster.kubeconfigs[user]}`]
    const { certFile, keyFile } = cluster.tls
    const admission = ['--admission-port=0', `--admission-cert=${certFile}`, `--admission-key=${keyFile}`]
    const server = await startServer(t, [...withDefaults(access, flags), ...admission])
    await server.ready()
    return server
  }

  for (const install of INSTALLS) {
    const { text, objects } = built[install.path]
    const pod = podOf(objects)
    const [container] = pod.spec.containers

    await t.test(`deploy/${install.path} is accepted, and its parts find each other`, async (t) => {
      const { code, stderr } = await cluster.kubectl(DRY_RUN, { input: text })
      t.equal(code, 0, stderr)
      const ports = container.ports.map(({ containerPort }) => containerPort)
      for (const { metadata, spec } of ofKind(objects, 'Service')) {
        const [{ port, targetPort = port }] = spec.ports
        t.strictSame([metadata.namespace, spec.selector], [install.namespace, pod.metadata.labels])
        t.ok(ports.includes(targetPort), `${metadata.name} leads to a port of the pod`)
      }

      const [{ spec: monitor }] = ofKind(objects, 'ServiceMonitor')
      const metrics = ofKind(objects, 'Service').find(({ metadata }) => metadata.name.endsWith('-metrics'))
      t.strictSame(metrics.metadata.labels, monitor.selector.matchLabels)
      t.equal(metrics.metadata.labels[monitor.jobLabel], 'machine-config-server')
      t.equal(ofKind(objects, 'PrometheusRule')[0].metadata.namespace, install.namespace)

      const { service } = ofKind(objects, 'ValidatingWebhookConfiguration')[0].webhooks[0].clientConfig
      const admission = objects.find((object) => identityOf(object) === `Service ${service.namespace}/${service.name}`)
      const certificate = pod.spec.volumes.find(({ name }) => name === 'admission-certs').secret.secretName
      t.strictSame(Object.values(admission.metadata.annotations), [certificate])
      const portFlag = container.args.findLast((arg) => arg.startsWith('--admission-port'))
      t.equal(portFlag, `--admission-port=${admission.spec.ports[0].targetPort}`)
    })

    await t.test(`the arguments and the role of deploy/${install.path} are enough`, async (t) => {
      const server = await startAsDeployed(t, install)
      for (const { httpGet } of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
        t.equal((await request(`${server.urls[httpGet.port]}${httpGet.path}`)).status, 200)
      }
      const status = await until(async () => (await cluster.get('ClusterOperator', 'machine-config-server')).status)
      t.strictSame(status.versions, [{ name: 'operator', version: '4.20.3' }])
      t.strictSame(status.relatedObjects[0], { group: '', resource: 'namespaces', name: NAMESPACE })

      if (install.path === 'beside') {
        const fetchWith = async (headers) =>
          (await request(`${server.urls.secure}/config/worker`, headers, { ca: cluster.tls.cert })).status
        t.equal(server.urls.insecure, undefined)
        t.equal(await fetchWith({}), 401)
        t.equal(await fetchWith({ ...NEW_NODE, authorization: `Bearer ${TOKEN}` }), 200)
      }
      t.equal((await server.stop()).code, 0)
      const complaints = server.log().filter(({ msg, cause }) => `${msg} ${cause}`.includes('403 Forbidden'))
      t.strictSame(complaints, [])
      await cluster.remove('ClusterOperator', 'machine-config-server')
    })
  }

  await t.test('any two can be installed at once, and removing one leaves the others whole', async (t) => {
    const all = Object.values(built).map(({ objects }) => objects)
    const identities = all.flat().map(identityOf)
    t.strictSame(identities, [...new Set(identities)])
    const onHost = all.map(podOf).filter(({ spec }) => spec.hostNetwork)
    const hostPorts = onHost.flatMap(({ spec }) => spec.containers[0].ports.map(({ containerPort }) => containerPort))
    t.strictSame(hostPorts, [...new Set(hostPorts)])
  })

  await t.test('the observer has no host network, no Secret and no open port but its own', async (t) => {
    const objects = documentsOf((await cluster.kubectl(['kustomize', join(ROOT, 'deploy/observe')])).stdout)
    const { hostNetwork, volumes } = podOf(objects).spec
    t.strictSame([hostNetwork, volumes.map(({ name }) => name)], [undefined, ['policy']])
    const [{ spec }, ...others] = ofKind(objects, 'NetworkPolicy')
    t.strictSame([spec.ingress[0].ports, others], [[{ protocol: 'TCP', port: 9626 }], []])

    const headers = { authorization: `Bearer ${cluster.tokens.observer}` }
    for (const path of [
      `${NAMESPACE}/secrets/node-bootstrapper-token`,
      'openshift-machine-api/secrets',
      'openshift-machine-api/secrets/aws-cloud-credentials',
    ]) {
      const answer = await request(`${cluster.url}/api/v1/namespaces/${path}`, headers, { ca: cluster.tls.cert })
      t.equal(answer.status, 403, path)
    }
  })
})
