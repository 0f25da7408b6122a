// What is known about RHCOS. A new rule about a path is a row here. Paths are as they are after the image's links.
import { wordsOf } from '../core/wording.js'

export interface Area {
  path: string
  kind: 'writable' | 'volatile' | 'kernel' | 'read-only'
  /** Where such a file belongs instead. */
  instead?: string
}

/** The first row that holds a path counts. */
export const AREAS: Area[] = [
  { path: '/var/run', kind: 'volatile' },
  { path: '/var/lock', kind: 'volatile' },
  { path: '/etc', kind: 'writable' },
  { path: '/var', kind: 'writable' },
  { path: '/run', kind: 'volatile' },
  { path: '/tmp', kind: 'volatile' },
  { path: '/dev', kind: 'volatile', instead: 'a rule in /etc/udev/rules.d' },
  { path: '/proc', kind: 'kernel', instead: 'a file in /etc/sysctl.d' },
  { path: '/sys', kind: 'kernel', instead: 'a file in /etc/tmpfiles.d or /etc/udev/rules.d' },
  { path: '/usr/bin', kind: 'read-only', instead: '/usr/local/bin' },
  { path: '/usr/sbin', kind: 'read-only', instead: '/usr/local/sbin' },
  { path: '/bin', kind: 'read-only', instead: '/usr/local/bin' },
  { path: '/sbin', kind: 'read-only', instead: '/usr/local/sbin' },
  { path: '/usr/lib/systemd', kind: 'read-only', instead: '/etc/systemd' },
  { path: '/usr', kind: 'read-only', instead: '/etc or /usr/local' },
  { path: '', kind: 'read-only', instead: 'a path below /var or /etc' },
]

export type Syntax = 'TOML' | 'JSON' | 'YAML' | 'a keyfile' | 'an ifcfg file' | 'a certificate' | 'a host name'

export type NetworkFormat = 'keyfile' | 'ifcfg' | 'nmstate'

/** A text that matches all of the patterns is refused by its reader, although the syntax is right. */
interface Refusal {
  patterns: RegExp[]
  what: string
  remedy: string
}

export interface KnownFile {
  /** A glob. */
  path: string
  syntax?: Syntax
  network?: NetworkFormat
  /** What reads it. */
  reader: string
  /** Permission bits with which its reader ignores it, and the mode to give it. */
  forbiddenBits?: number
  /** Permission bits without which its reader ignores it. */
  neededBits?: number
  mode?: number
  refuses?: Refusal[]
  remedy?: string
}

const VERSION_1_REGISTRIES = {
  patterns: [/^[ \t]*\[registries\.(search|insecure|block)\]/m],
  what: 'is in the version 1 format, and a drop-in must be v2',
  remedy: 'Write unqualified-search-registries = [...] and [[registry]] tables.',
}

const MIXED_REGISTRIES = {
  patterns: [
    /^[ \t]*registries[ \t]*=[ \t]*\[\s*["']/m,
    /^[ \t]*(\[\[registry\]\]|unqualified-search-registries[ \t]*=[ \t]*\[\s*["'])/m,
  ],
  what: 'mixes the version 1 and version 2 formats',
  remedy: VERSION_1_REGISTRIES.remedy,
}

const SINGLE_REGISTRY = {
  patterns: [/^[ \t]*\[registry(\.mirror)?\]/m],
  what: 'has a table where a list of tables belongs',
  remedy: 'Write [[registry]] and [[registry.mirror]], with two brackets.',
}

export const KNOWN_FILES: KnownFile[] = [
  { path: '/etc/crio/{crio.conf,crio.conf.d/**}', syntax: 'TOML', reader: 'CRI-O' },
  {
    path: '/etc/containers/registries.conf',
    syntax: 'TOML',
    reader: 'CRI-O or Podman',
    refuses: [MIXED_REGISTRIES, SINGLE_REGISTRY],
  },
  { path: '/etc/containers/{storage,containers}.conf', syntax: 'TOML', reader: 'CRI-O or Podman' },
  { path: '/etc/containers/containers.conf.d/*.conf', syntax: 'TOML', reader: 'Podman' },
  {
    path: '/etc/containers/registries.conf.d/*.conf',
    syntax: 'TOML',
    reader: 'CRI-O',
    refuses: [VERSION_1_REGISTRIES, SINGLE_REGISTRY],
  },
  { path: '/etc/containers/registries.d/*.yaml', syntax: 'YAML', reader: 'CRI-O' },
  { path: '/etc/containers/{policy.json,auth.json,oci/hooks.d/*.json}', syntax: 'JSON', reader: 'CRI-O' },
  { path: '/var/{home/*,roothome}/.docker/config.json', syntax: 'JSON', reader: 'Podman' },
  { path: '/etc/crio/{seccomp.json,policies/*.json}', syntax: 'JSON', reader: 'CRI-O' },
  { path: '/etc/{,kubernetes/}cni/net.d/*.{conf,conflist,json}', syntax: 'JSON', reader: 'CRI-O' },
  { path: '/var/lib/kubelet/{config.json,seccomp/**/*.json}', syntax: 'JSON', reader: 'the kubelet' },
  {
    path: '/etc/{kubernetes/kubelet.conf,openshift/kubelet.conf.d/*.conf}',
    syntax: 'YAML',
    reader: 'the kubelet',
    remedy: 'Use a KubeletConfig, from which the operator writes this file.',
  },
  { path: '/etc/kubernetes/{manifests,credential-providers}/*.{yaml,yml,json}', syntax: 'YAML', reader: 'the kubelet' },
  { path: '/etc/nmstate/**/*.{yml,yaml}', syntax: 'YAML', network: 'nmstate', reader: 'nmstate' },
  {
    path: '/etc/sysconfig/network-scripts/ifcfg-*',
    syntax: 'an ifcfg file',
    network: 'ifcfg',
    reader: 'NetworkManager',
  },
  { path: '/etc/NetworkManager/{NetworkManager.conf,conf.d/*.conf}', syntax: 'a keyfile', reader: 'NetworkManager' },
  // NetworkManager passes over these, such as the certificates of a connection.
  { path: '/etc/NetworkManager/system-connections/*{.pem,.der,.swp,.swpx,.nmmeta,~}', reader: 'NetworkManager' },
  {
    path: '/etc/NetworkManager/system-connections/*',
    syntax: 'a keyfile',
    network: 'keyfile',
    reader: 'NetworkManager',
    forbiddenBits: 0o077,
    mode: 0o600,
  },
  {
    path: '/etc/NetworkManager/dispatcher.d/**',
    reader: 'NetworkManager',
    neededBits: 0o100,
    forbiddenBits: 0o022,
    mode: 0o755,
  },
  { path: '/etc/pki/ca-trust/source/anchors/*', syntax: 'a certificate', reader: 'update-ca-trust' },
  { path: '/etc/{docker,containers}/certs.d/*/*.crt', syntax: 'a certificate', reader: 'CRI-O' },
  { path: '/etc/ssh/ssh_host_*_key', reader: 'sshd', forbiddenBits: 0o037, mode: 0o600 },
  { path: '/var/{home/*,roothome}/.ssh/authorized_keys{,.d/*}', reader: 'sshd', forbiddenBits: 0o022, mode: 0o600 },
  { path: '/etc/sudoers{,.d/*}', reader: 'sudo', forbiddenBits: 0o002, mode: 0o440 },
  { path: '/etc/hostname', syntax: 'a host name', reader: 'systemd' },
]

/** Directories whose reader takes only the files with one ending. */
export const DROP_IN_DIRECTORIES: { path: string; ending: string; hint?: string }[] = [
  {
    path: '/etc/containers/registries.d',
    ending: '.yaml',
    hint: 'Settings of registries belong in /etc/containers/registries.conf.d.',
  },
  { path: '/etc/containers/{registries,containers}.conf.d', ending: '.conf' },
  { path: '/etc/{sysctl,modprobe,modules-load,tmpfiles,sysusers}.d', ending: '.conf' },
  { path: '/etc/{NetworkManager/conf,ssh/sshd_config,security/limits,multipath/conf}.d', ending: '.conf' },
  { path: '/etc/systemd/{*.conf.d,system/*.*.d}', ending: '.conf' },
  { path: '/etc/{udev,audit}/rules.d', ending: '.rules' },
]

/** What lies beside drop-ins on purpose. */
export const NOT_A_DROP_IN = /(\/README|[/.-]env|\.(sh|md|bak|disabled))$/

/** Something else on a node writes these too. */
export const RUNTIME_FILES = new Map([
  ['/etc/hosts', 'the DNS operator'],
  ['/etc/resolv.conf', 'NetworkManager'],
  ['/etc/passwd', 'the tools that manage users'],
  ['/etc/group', 'the tools that manage users'],
  ['/etc/shadow', 'the tools that manage users'],
])

/** The files that every image has, as a glob each. */
export const IMAGE_FILES = [
  '/etc/{chrony,kdump,nsswitch,sysctl}.conf',
  '/etc/{bashrc,environment,group,hosts,issue,login.defs,motd,passwd,profile,shadow,sudoers}',
  '/etc/audit/{auditd.conf,rules.d/audit.rules}',
  '/etc/containers/{policy.json,registries.conf,storage.conf}',
  '/etc/{iscsi/iscsid.conf,lvm/lvm.conf,security/limits.conf,selinux/config,sysconfig/kdump}',
  '/etc/NetworkManager/NetworkManager.conf',
  '/etc/ssh/{ssh,sshd}_config',
  '/etc/systemd/{coredump,journald,logind,system}.conf',
]

/** Directories that every node has, as a glob each. */
export const IMAGE_DIRECTORIES = [
  '/{etc,var}',
  '/etc/{containers,crio,kubernetes,NetworkManager,pki,security,ssh,sysconfig,systemd,udev}',
  '/etc/{modprobe,modules-load,profile,sudoers,sysctl,tmpfiles}.d',
  '/etc/{audit/rules,containers/registries,containers/registries.conf,crio/crio.conf,udev/rules}.d',
  '/etc/NetworkManager/{conf.d,dispatcher.d,system-connections}',
  '/etc/{kubernetes/manifests,pki/ca-trust/source/anchors,systemd/system}',
  '/var/{home,home/core,lib,log,mnt,opt,roothome,srv,tmp,usrlocal,usrlocal/bin,usrlocal/sbin}',
]

/** Fedora CoreOS has these as links. RHCOS may not. */
export const MAYBE_IMAGE_FILES = ['/etc/resolv.conf']

/** The names directly below /, to which none can be added. */
export const TOP_LEVEL_NAMES = wordsOf(`
  bin boot dev etc home lib lib64 media mnt opt ostree proc root run sbin srv sys sysroot tmp usr var
`)

/** Most of these have a group of the same name. */
export const IMAGE_USERS = wordsOf(`
  root core adm bin ceph chrony clevis containers daemon dbus dnsmasq ftp games gluster halt lp mail nfsnobody nobody
  openvswitch operator polkitd rpc rpcuser shutdown sshd sssd sync systemd-coredump systemd-network systemd-resolve
  tcpdump tss unbound
`)

/** Only these are in /etc/group, so only these can be given to a user. */
export const JOINABLE_GROUPS = wordsOf('root core adm sudo wheel systemd-journal docker')

export const OTHER_IMAGE_GROUPS = wordsOf(`
  audio cdrom dialout dip disk floppy hugetlbfs input kmem kvm lock man mem render ssh_keys sys tape tty users
  utempter utmp video
`)

/** Units of the image and of the operator that admins enable. Each is a correct name, however near to another it is. */
export const IMAGE_UNITS = wordsOf(`
  auditd.service chronyd.service crio.service fstrim.timer ipsec.service iscsi.service iscsid.service iscsid.socket
  kdump.service kubelet.service multipathd.service nftables.service nmstate.service rpcbind.service sshd.service
  sshd.socket sysstat.service usbguard.service
`)

/** The partitions and filesystems of the image have these labels from the start. */
export const IMAGE_LABELS = ['root', 'boot', 'EFI-SYSTEM']

/** The labels of the boot disk's partitions, by their number. The first differs between architectures. */
export const IMAGE_PARTITIONS = [
  /^(BIOS-BOOT|PowerPC-PReP-boot|reserved)$/,
  /^(EFI-SYSTEM|reserved)$/,
  /^boot$/,
  /^root$/,
]

/** Without one of these, a node runs no pods. */
export const VITAL_UNITS = ['crio.service', 'kubelet.service', 'NetworkManager.service']

/** Services of the image that have an ExecStart, and are no oneshot. */
export const IMAGE_DAEMONS = [
  ...VITAL_UNITS,
  'chronyd.service',
  'sshd.service',
  'auditd.service',
  'iscsid.service',
  'multipathd.service',
]

/** Units that every boot starts, each with some of those that it starts after. */
export const BOOT_ORDER = new Map(
  Object.entries({
    'local-fs-pre.target': [],
    'local-fs.target': ['local-fs-pre.target'],
    'swap.target': [],
    'systemd-modules-load.service': [],
    'systemd-sysctl.service': ['systemd-modules-load.service'],
    'systemd-udevd.service': [],
    'systemd-tmpfiles-setup.service': ['local-fs.target'],
    'sysinit.target': [
      'local-fs.target',
      'swap.target',
      'systemd-tmpfiles-setup.service',
      'systemd-sysctl.service',
      'systemd-udevd.service',
    ],
    'sockets.target': [],
    'paths.target': [],
    'timers.target': [],
    'basic.target': ['sysinit.target', 'sockets.target', 'paths.target'],
    'chronyd.service': ['basic.target'],
    'NetworkManager.service': ['basic.target'],
    'NetworkManager-wait-online.service': ['NetworkManager.service'],
    'network.target': ['NetworkManager.service'],
    'network-online.target': ['network.target', 'NetworkManager-wait-online.service'],
    'remote-fs.target': [],
    'sshd.service': ['network.target'],
    'crio.service': ['network-online.target'],
    'kubelet.service': ['crio.service'],
    'multi-user.target': ['basic.target', 'kubelet.service'],
  }),
)
