import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { certificate } from '../../helpers/certificates.js'
import { directory, file, write } from '../../helpers/files.js'
import { documentsOf, testWithCluster } from '../../helpers/kubernetes.js'
import { clusterVersion, NAMESPACE, OBSERVER_NAMESPACE, pathOf } from '../../helpers/kubernetes-objects.js'
import { controllerConfig, machineConfig, renderedPool, withFiles } from '../../helpers/manifests.js'
import { needs, ROOT } from '../../helpers/programs.js'
import { startPrometheus } from '../../helpers/prometheus.js'
import { AS_KUBELET, NEW_NODE, request, startServer, withDefaults } from '../../helpers/server.js'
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
const NAME = 'machine-config-server'
const USAGE = 'machine-config-server-usage'
const TOKEN = 'the-token-of-the-nodes'

const entryIdentityOf = ({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`
const ofKind = (objects, ...kinds) => objects.filter(({ kind }) => kinds.includes(kind))
const metricsServiceOf = (objects) =>
  ofKind(objects, 'Service').find(({ metadata }) => metadata.name.endsWith('-metrics'))
const podOf = (objects) => ofKind(objects, 'DaemonSet', 'Deployment')[0].spec.template

testWithCluster(t, 'the three installs', async (t, cluster) => {
  await cluster.create(controllerConfig(), clusterVersion('4.20.3'))
  await cluster.create(machineConfig('rendered-1', undefined, withFiles()), renderedPool('worker', 'rendered-1'))

  // OpenShift gives its Prometheus this right.
  await cluster.kubectl(['create', 'clusterrole', 'scraper', '--verb=get', '--non-resource-url=/metrics'])
  await cluster.kubectl([
    'create',
    'clusterrolebinding',
    'scraper',
    '--clusterrole=scraper',
    '--serviceaccount=openshift-monitoring:prometheus-k8s',
  ])

  const withWebhooks = directory({}, join(ROOT, 'deploy'))
  const built = {}
  for (const { path } of INSTALLS) {
    const kustomization = join(withWebhooks, path, 'kustomization.yaml')
    write(kustomization, readFileSync(kustomization, 'utf8').replace('# components:', 'components:'))
    const { code, stdout, stderr } = await cluster.kubectl(['kustomize', join(withWebhooks, path)])
    t.strictSame([code, stderr], [0, ''], `${path} builds`)
    const objects = documentsOf(stdout)
    // What the service CA would issue.
    const { name, namespace } = metricsServiceOf(objects).metadata
    const altNames = [
      { type: 2, value: `${name}.${namespace}.svc` },
      { type: 7, ip: '127.0.0.1' },
    ]
    const tls = await certificate(name, {
      extensions: [
        { name: 'basicConstraints', cA: true },
        { name: 'subjectAltName', altNames },
      ],
    })
    built[path] = { text: stdout, objects, tls }
  }

  /** Starts the pod's command, with the test's files in place of its volumes and free ports in place of its own. */
  async function startAsDeployed(t, { path, user, namespace }) {
    const { objects, tls } = built[path]
    const { containers, volumes } = podOf(objects).spec
    const [{ args, envFrom }] = containers
    const dataOf = (name) => objects.find((object) => entryIdentityOf(object) === `ConfigMap ${namespace}/${name}`).data
    const settings = envFrom && dataOf(envFrom[0].configMapRef.name)
    const policy = dataOf(volumes.find(({ name }) => name === 'policy').configMap.name)['policy.yaml']
    const [command, ...flags] = args
      .filter((arg) => !PORT_FLAG.test(arg))
      .map((arg) => arg.replace(SETTING, (_, name) => settings[name]))
      .map((arg) => arg.replace('/etc/mcs/policy/policy.yaml', file('policy.yaml', policy)))
      .map((arg) => arg.replace('/etc/mcs/tokens/tokens', file('tokens', TOKEN)))
      .map((arg) => arg.replace('/etc/ssl/mcs-metrics', dirname(tls.certFile)))
    const access =
      command === 'start' ? cluster.startArgs(user) : [command, `--kubeconfig=${cluster.kubeconfigs[user]}`]
    const { certFile, keyFile } = cluster.tls
    const admission = ['--admission-port=0', `--admission-cert=${certFile}`, `--admission-key=${keyFile}`]
    const server = await startServer(t, [...withDefaults(access, flags), ...admission])
    await server.ready()
    return server
  }

  for (const install of INSTALLS) {
    const { text, objects, tls } = built[install.path]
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
      const metrics = metricsServiceOf(objects)
      t.strictSame(metrics.metadata.labels, monitor.selector.matchLabels)
      t.equal(metrics.metadata.labels[monitor.jobLabel], 'machine-config-server')
      const mount = container.volumeMounts.find(({ mountPath }) => mountPath === '/etc/ssl/mcs-metrics')
      const { secretName } = pod.spec.volumes.find(({ name }) => name === mount.name).secret
      t.strictSame(metrics.metadata.annotations, { 'service.beta.openshift.io/serving-cert-secret-name': secretName })
      t.equal(pod.spec.securityContext.seccompProfile.type, 'RuntimeDefault')
      t.match(pod.metadata.annotations['openshift.io/required-scc'], /-v2$/, 'only these admit a seccomp profile')
      t.equal(ofKind(objects, 'PrometheusRule')[0].metadata.namespace, install.namespace)

      const { service } = ofKind(objects, 'ValidatingWebhookConfiguration')[0].webhooks[0].clientConfig
      const admission = objects.find(
        (object) => entryIdentityOf(object) === `Service ${service.namespace}/${service.name}`,
      )
      const secret = pod.spec.volumes.find(({ name }) => name === 'admission-certs').secret.secretName
      t.strictSame(Object.values(admission.metadata.annotations), [secret])
      const portFlag = container.args.findLast((arg) => arg.startsWith('--admission-port'))
      t.equal(portFlag, `--admission-port=${admission.spec.ports[0].targetPort}`)
    })

    await t.test(`the arguments and the role of deploy/${install.path} are enough`, async (t) => {
      const server = await startAsDeployed(t, install)
      for (const { httpGet } of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
        const url = `${httpGet.scheme.toLowerCase()}://${new URL(server.urls[httpGet.port]).host}${httpGet.path}`
        t.equal((await request(url, {}, AS_KUBELET)).status, 200)
      }
      const status = await until(async () => (await cluster.get('ClusterOperator', 'machine-config-server')).status)
      t.strictSame(status.versions, [{ name: 'operator', version: '4.20.3' }])
      t.strictSame(status.relatedObjects[0], { group: '', resource: 'namespaces', name: NAMESPACE })

      const read = (path, authorization) =>
        request(`${server.urls.metrics}${path}`, authorization && { authorization }, { ca: tls.cert })
      const { admin, prometheus, nobody } = cluster.tokens
      for (const [who, authorization, statuses] of [
        ['no token', undefined, [401, 401]],
        ["the nodes' token", `Bearer ${TOKEN}`, [401, 401]],
        ['a user without a role', `Bearer ${nobody}`, [403, 403]],
        ['Prometheus', `Bearer ${prometheus}`, [200, 403]],
        ["an admin's browser", `Basic ${btoa(`anyone:${admin}`)}`, [200, 200]],
      ]) {
        const answers = [await read('/metrics', authorization), await read('/status', authorization)]
        t.strictSame(
          answers.map((answer) => answer.status),
          statuses,
          who,
        )
      }
      t.notMatch(server.stderr, new RegExp(`${admin}|${prometheus}|${nobody}`))

      await t.test('Prometheus scrapes it as the ServiceMonitor says', needs('prometheus'), async (t) => {
        const [{ scheme, bearerTokenFile, tlsConfig }] = ofKind(objects, 'ServiceMonitor')[0].spec.endpoints
        const ask = await startPrometheus(t, new URL(server.urls.metrics).port, [], {
          scheme,
          bearer_token_file: bearerTokenFile && file('token', prometheus),
          tls_config: { ca_file: tls.certFile, server_name: tlsConfig.serverName },
        })
        t.equal((await until(async () => (await ask('query?query=mcs_ready')).result[0])).value[1], '1')
      })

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
      await cluster.call('PATCH', `${pathOf('ClusterOperator', NAME)}/status`, { status: null })
    })

    await t.test(`the account of deploy/${install.path} can create no object`, async (t) => {
      const options = { method: 'POST', ca: cluster.tls.cert }
      const headers = { authorization: `Bearer ${cluster.tokens[install.user]}` }
      const leases = `/apis/coordination.k8s.io/v1/namespaces/${install.namespace}/leases`
      for (const path of [pathOf('ConfigMap'), pathOf('ClusterOperator'), leases]) {
        t.equal((await request(`${cluster.url}${path}`, headers, options)).status, 403, path)
      }
    })
  }

  await t.test('any two can be installed at once, and share only the ClusterOperator', async (t) => {
    const all = Object.values(built).map(({ objects }) => objects)
    const identities = all
      .flat()
      .filter(({ kind }) => kind !== 'ClusterOperator')
      .map(entryIdentityOf)
    t.strictSame(identities, [...new Set(identities)])
    const onHost = all.map(podOf).filter(({ spec }) => spec.hostNetwork)
    const hostPorts = onHost.flatMap(({ spec }) => spec.containers[0].ports.map(({ containerPort }) => containerPort))
    t.strictSame(hostPorts, [...new Set(hostPorts)])
  })

  await t.test(
    'the observer has no host network, no Secret but its certificate, and no open port but its own',
    async (t) => {
      const objects = documentsOf((await cluster.kubectl(['kustomize', join(ROOT, 'deploy/observe')])).stdout)
      const { hostNetwork, volumes } = podOf(objects).spec
      t.strictSame([hostNetwork, volumes.map(({ name }) => name)], [undefined, ['policy', 'metrics-certs']])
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
    },
  )

  await t.test('reviews are remembered, and without one nobody is let in', async (t) => {
    const flags = ['--metrics-auth', `--metrics-cert=${cluster.tls.certFile}`, `--metrics-key=${cluster.tls.keyFile}`]
    const read = ({ urls }) =>
      request(`${urls.metrics}/status`, { authorization: `Bearer ${cluster.tokens.admin}` }, { ca: cluster.tls.cert })
    const reviews = () =>
      cluster.callsOf('ours').filter(({ objectRef }) => objectRef?.resource === 'tokenreviews').length
    const server = await cluster.serve(t, 'ours', ...flags)
    const before = reviews()
    await Promise.all([read(server), read(server), read(server)])
    t.equal(reviews(), before + 1)

    const withoutRight = await cluster.serve(t, 'stock', ...flags)
    t.equal((await read(withoutRight)).status, 503)
    t.match(withoutRight.stderr, /tokenreviews: the API server answered 403/)
  })

  await t.test('a server that lacks the two shipped objects says what to apply', async (t) => {
    await cluster.remove('ConfigMap', USAGE)
    await cluster.remove('ClusterOperator', NAME)
    const server = await cluster.serve(t, 'ours', '--cluster-operator')
    t.match(await server.condition('Spec2InUse'), { status: 'Unknown', message: 'apply deploy/usage-record.yaml' })
    t.ok(await until(() => server.stderr.includes('apply this install again')))
  })

  await t.test('moving through the steps keeps the record, and uninstalling removes the ClusterOperator', async (t) => {
    async function oc(verb, flag, path, ...more) {
      const { code, stderr } = await cluster.kubectl([verb, flag, join(ROOT, 'deploy', path), ...more])
      t.equal(code, 0, stderr)
    }
    const data = { 'usage.json': 'what the servers wrote' }
    const status = { conditions: [{ type: 'Upgradeable', status: 'False' }] }
    await oc('apply', '-f', 'usage-record.yaml')
    await oc('apply', '-k', 'beside')
    await cluster.patch('ConfigMap', USAGE, { data })
    await cluster.patchStatus('ClusterOperator', NAME, status)
    await oc('apply', '-f', 'usage-record.yaml')
    await oc('apply', '-k', '.')
    t.strictSame((await cluster.get('ClusterOperator', NAME)).status, status)

    await oc('delete', '-k', 'beside')
    await oc('apply', '-k', '.')
    t.ok(await cluster.get('ClusterOperator', NAME))
    await oc('delete', '-k', '.')
    await t.rejects(cluster.get('ClusterOperator', NAME), { status: 404 })
    t.strictSame((await cluster.get('ConfigMap', USAGE)).data, data)
    // Without a controller no namespace ends, so the observer's is not deleted for real.
    const { stdout } = await cluster.kubectl(['kustomize', join(ROOT, 'deploy/observe')])
    t.match(stdout, 'kind: ClusterOperator')
    t.notMatch(documentsOf(stdout).map(entryIdentityOf).join(), USAGE)
  })
})
