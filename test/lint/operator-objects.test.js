// Further inputs of the kinds in test/fixtures/repositories, and correct ones that look like them.
import { checked } from '../helpers/check.js'
import { directory } from '../helpers/files.js'
import { ignition, machineConfig, pool, textFile, withFiles } from '../helpers/manifests.js'
import t from '../helpers/tap.js'

const GROUP = 'machineconfiguration.openshift.io'
const WORKER = { matchLabels: { [`pools.operator.${GROUP}/worker`]: '' } }
const KEY = 'AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl'
const BOOT_DISK = '/dev/disk/by-id/coreos-boot-disk'

const object = (apiVersion, kind, spec, name = 'cluster') => ({ apiVersion, kind, metadata: { name }, spec })
const kubelet = (kubeletConfig, more) =>
  object(`${GROUP}/v1`, 'KubeletConfig', { machineConfigPoolSelector: WORKER, kubeletConfig, ...more })
const runtime = (containerRuntimeConfig) =>
  object(`${GROUP}/v1`, 'ContainerRuntimeConfig', { machineConfigPoolSelector: WORKER, containerRuntimeConfig })
const image = (registrySources) => object('config.openshift.io/v1', 'Image', { registrySources })
const mirroring = (source) =>
  object('config.openshift.io/v1', 'ImageDigestMirrorSet', { imageDigestMirrors: [{ source, mirrors: ['m.test/a'] }] })
const config = (sections, spec) => machineConfig('50-a', 'worker', ignition('3.4.0', sections), spec)
const keys = (...sshAuthorizedKeys) => config({ passwd: { users: [{ name: 'core', sshAuthorizedKeys }] } })
const bootDisk = (disk, filesystems) => config({ storage: { disks: [{ device: BOOT_DISK, ...disk }], filesystems } })
const filesystem = (label, more) => ({ device: `/dev/disk/by-partlabel/${label}`, format: 'xfs', label, ...more })
const inHome = (path, user = { name: 'core' }) =>
  machineConfig('50-a', 'worker', withFiles(textFile(path, 'a', { user })))
const DATA = filesystem('data', { path: '/var/data' })

t.test('each input has the finding of its rule, or none', async (t) => {
  for (const [expected, objects, payloadVersion] of [
    ['kubelet-value', kubelet({ evictionSoft: { 'memory.available': '1Gi' } })],
    ['kubelet-value', kubelet({ evictionHard: { 'memory.avail': '1Gi' } })],
    ['kubelet-value', kubelet({ containerLogMaxSize: '50MB' })],
    ['kubelet-value', kubelet({ imageGCHighThresholdPercent: 75 })],
    ['kubelet-value', kubelet({ cpuManagerPolicy: 'Static' })],
    ['', kubelet({ evictionHard: { 'nodefs.available': '10%' }, kubeReserved: { memory: '1.5G', cpu: '0.5' } })],
    ['unknown-kubelet-setting', kubelet({ maxPod: 3 })],
    ['misplaced-setting', kubelet({}, { maxPods: 3 })],
    ['refused-kubelet-setting', kubelet({ systemReserved: { cpu: 1 } }), '4.18.0'],
    ['refused-kubelet-setting', kubelet({ failSwapOn: false }), '4.21.0'],
    ['', kubelet({ failSwapOn: false }), '4.20.0'],
    ['refused-setting,operator-blocks', object('config.openshift.io/v1', 'Node', { cgroupMode: 'v1' }), '4.19.0'],
    ['', object('config.openshift.io/v1', 'Node', { cgroupMode: 'v1' }), '4.17.0'],
    ['refused-setting', [runtime({ defaultRuntime: 'runc' }), pool('worker', { osImageStream: { name: 'rhel-10' } })]],
    ['selects-no-pool', [kubelet({}, { machineConfigPoolSelector: { matchLabels: { a: 'b' } } }), pool('worker')]],
    ['', kubelet({}, { machineConfigPoolSelector: { matchLabels: { a: 'b' } } })],
    [
      '',
      {
        ...kubelet({ maxPods: 'lots' }),
        metadata: { name: 'a', annotations: { 'machine-config-server/ignore': 'operator-rejects' } },
      },
    ],
    ['release-not-pullable', image({ blockedRegistries: ['quay.io'] })],
    ['release-not-pullable', image({ allowedRegistries: ['quay.io/mine'] })],
    ['', image({ allowedRegistries: ['quay.io/openshift-release-dev'] })],
    ['', [image({ allowedRegistries: ['m.test'] }), mirroring('quay.io/openshift-release-dev')]],
    ['generated-name', machineConfig('01-worker-kubelet', 'worker', withFiles())],
    ['ssh-key-split', keys(`ssh-ed25519 ${KEY.slice(0, 30)} ${KEY.slice(30)} a@b`)],
    ['ssh-key-split', keys(`ssh-ed25519 ${KEY.slice(0, 32)}\n${KEY.slice(32)} a@b\n`)],
    ['', keys(`ssh-ed25519 ${KEY} my laptop\nssh-ed25519 ${KEY}`)],
    ['boot-disk-destroyed', bootDisk({ partitions: [{ number: 4, label: 'var', wipePartitionEntry: true }] })],
    ['', bootDisk({ partitions: [{ number: 4, label: 'root', sizeMiB: 30_000, resize: true }] })],
    [
      '',
      bootDisk({ wipeTable: true, partitions: [{ label: 'boot' }, { label: 'root' }] }, [
        filesystem('boot'),
        filesystem('root'),
      ]),
    ],
    ['no-mount-unit', config({ storage: { filesystems: [DATA] } })],
    ['', config({ storage: { filesystems: [DATA], files: [textFile('/etc/fstab', 'LABEL=data /var/data xfs')] } })],
    ['home-parents', inHome('/home/core/.config/a/b')],
    ['', inHome('/home/core/.bashrc')],
    ['', inHome('/home/core/.ssh/config')],
    ['selinux-off', config({}, { kernelArguments: ['quiet selinux=0'] })],
    ['selinux-off', machineConfig('50-a', 'worker', withFiles(textFile('/etc/selinux/config', 'SELINUX=disabled\n')))],
    ['', config({}, { kernelArguments: ['selinux=1'] })],
    ['vital-unit-off', config({ systemd: { units: [{ name: 'kubelet.service', enabled: false }] } })],
    ['', config({ systemd: { units: [{ name: 'kdump.service', mask: true }] } })],
  ]) {
    const { findings } = await checked({ from: [directory({ 'a.json': objects })], payloadVersion })
    const rules = findings.filter(({ severity }) => severity !== 'note').map(({ rule }) => rule)
    t.equal(rules.join(), expected, JSON.stringify(objects))
  }
})
