import { machineConfig, textFile, withFiles } from './manifests.js'

export const HOST = 'machine-config-server/host'
export const MACS = 'machine-config-server/macs'

export const withHostname = (name) => withFiles(textFile('/etc/hostname', name))

/** The MachineConfig `host-NAME`. Unless another config is given, it sets the hostname. */
export function hostConfig(name, config = withHostname(name), macs, spec) {
  const metadata = { name: `host-${name}`, labels: { [HOST]: name }, annotations: { [MACS]: macs } }
  return { ...machineConfig(metadata.name, undefined, config, spec), metadata }
}
