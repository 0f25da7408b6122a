import { directory } from '../helpers/files.js'
import { machineConfig, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'

export const motd = (text, role = 'worker') => machineConfig('50-motd', role, withFiles(textFile('/etc/motd', text)))
export const OLD = directory({ 'motd.yaml': motd('hello\n') })
export const NEW = directory({ 'motd.yaml': motd('hello\n\tworld\u001b[2J\n') })
export const EXPECTED = `Pool worker, in spec 3.5.0: 1 difference. The operator would update the nodes.
The change reboots every node of the pool, because of file /etc/motd.

file /etc/motd: changed
--- /etc/motd
+++ /etc/motd
@@ -1,1 +1,2 @@
 hello
+\tworld\\x1b[2J
`

export async function diff(args, options) {
  const { code, stdout, stderr } = await cli(['diff', ...args], options)
  return { code, stdout, stderr }
}

/** As YAML, so that it has lines. The first directory is on line 12. */
export const withDirectories = (paths, role = 'worker') => `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-dirs
  labels: {machineconfiguration.openshift.io/role: ${role}}
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      directories:
${paths.map((path) => `        - path: ${path}\n`).join('')}`
