import { X509Certificate } from 'node:crypto'
import { authority, pointer, signingRequest } from '../../helpers/authority.js'
import { testWithCluster } from '../../helpers/kubernetes.js'
import { machine, machineSet, NAMESPACE, userDataSecret } from '../../helpers/kubernetes-objects.js'
import { cli } from '../../helpers/processes.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'
import { BASE, worker, workerPool } from '../../cli/dumps.js'

const NODE = 'ip-10-0-0-9.ec2.internal'
const SECRET = 'worker-user-data'

const published = ({ cert }) => ({
  kind: 'ConfigMap',
  metadata: { name: 'machine-config-server-ca', namespace: NAMESPACE },
  data: { 'ca-bundle.crt': cert },
})

testWithCluster(t, 'machines that are to join', async (t, cluster) => {
  const ca = await authority('root-ca')
  await cluster.create(
    ...BASE,
    workerPool(1),
    worker('other', 'v1.34.1'),
    published(ca),
    machineSet('workers', SECRET),
    userDataSecret(SECRET, pointer('3.2.0', 'https://api-int.example.test:22623/config/worker', ca.cert)),
  )

  await t.test('why names the pending certificate signing request, until it is approved', async (t) => {
    t.teardown(() => cluster.remove('CertificateSigningRequest'))
    await cluster.create(
      machine('worker-a', SECRET, { addresses: [{ address: '10.0.0.9' }, { address: NODE }] }),
      signingRequest('csr-of-another', 'ip-10-0-0-90.ec2.internal'),
      signingRequest('csr-8x2', NODE),
    )
    const why = () => cli(['why', 'worker-a', '--json', `--kubeconfig=${cluster.kubeconfigs.admin}`])
    const { code, stdout } = await why()
    t.strictSame([code, JSON.parse(stdout).failedStep], [1, 'csr'])
    t.match(stdout, 'oc adm certificate approve csr-8x2')
    t.notMatch(stdout, 'csr-of-another')

    await cluster.kubectl(['certificate', 'approve', 'csr-8x2'])
    t.equal(JSON.parse((await why()).stdout).failedStep, 'node')
  })

  await t.test("an observer judges a boot source by the cluster's CA, and follows its change", async (t) => {
    const observer = await cluster.observe(t)
    const judged = (verdict) =>
      until(async () => (await observer.status()).bootSources.find((source) => source.verdict === verdict), verdict)
    const metric = (verdict) => observer.metric('mcs_boot_source', { kind: 'MachineSet', name: 'workers', verdict })

    t.match(await judged('ready'), { name: 'workers', reason: "has the cluster's CA" })
    t.strictSame([await metric('ready'), await metric('failing')], [1, undefined])
    t.equal(
      await observer.metric('mcs_boot_source_expiry_timestamp_seconds', { name: 'workers' }),
      Date.parse(new X509Certificate(ca.cert).validTo) / 1000,
    )

    await cluster.apply(published(await authority('rotated')))
    t.match(await judged('failing'), { name: 'workers', reason: "is one of the server's" })
    t.strictSame([await metric('ready'), await metric('failing')], [undefined, 1])
  })
})
