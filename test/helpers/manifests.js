export const GROUP = 'machineconfiguration.openshift.io'
export const ROLE = `${GROUP}/role`

const object = (kind, metadata, rest) => ({ apiVersion: `${GROUP}/v1`, kind, metadata, ...rest })

const dataUrl = (text) => `data:,${encodeURIComponent(text)}`
export const textFile = (path, text, more) => ({ path, mode: 0o644, contents: { source: dataUrl(text) }, ...more })
export const ignition = (version, sections) => ({ ignition: { version }, ...sections })
export const withFiles = (...files) => ignition('3.2.0', { storage: { files } })
export const withFiles2 = (...files) =>
  ignition('2.2.0', { storage: { files: files.map((entry) => ({ filesystem: 'root', ...entry })) } })
export const LUKS = ignition('3.2.0', {
  storage: { luks: [{ name: 'data', device: '/dev/vdb', clevis: { tpm2: true } }] },
})

/** Without a role it has no labels, as a rendered config has none. */
export const machineConfig = (name, role, config, spec) =>
  object('MachineConfig', { name, ...(role && { labels: { [ROLE]: role } }) }, { spec: { config, ...spec } })

export const pool = (name, spec, status) =>
  object(
    'MachineConfigPool',
    { name },
    {
      spec: {
        machineConfigSelector: { matchLabels: { [ROLE]: name } },
        nodeSelector: { matchLabels: { [`node-role.kubernetes.io/${name}`]: '' } },
        ...spec,
      },
      status,
    },
  )

export const renderedPool = (name, config, spec, status) =>
  pool(
    name,
    { configuration: { name: config }, ...spec },
    { configuration: { name: config }, updatedMachineCount: 0, ...status },
  )

export const controllerConfig = (spec = {}) =>
  object('ControllerConfig', { name: 'machine-config-controller' }, { spec })

export const base64 = (text) => Buffer.from(text).toString('base64')

/** The text of a file in a served config, decoded without the code under test. */
export function textOf(config, path) {
  const source = config.storage?.files?.find((entry) => entry.path === path)?.contents?.source
  if (source === undefined) return undefined
  const data = source.slice(source.indexOf(',') + 1)
  return /^[^,]*;base64,/.test(source) ? Buffer.from(data, 'base64').toString() : decodeURIComponent(data)
}

export const ANNOTATIONS = '/etc/machine-config-daemon/node-annotations.json'
export const CONTENT = '/etc/mcs-machine-config-content.json'
export const ENCAPSULATED = '/etc/ignition-machine-config-encapsulated.json'
export const jsonOf = (config, path) => JSON.parse(textOf(config, path))
