// The errors that the daemon writes into a node's annotation. Each is matched in part, since they come wrapped.
import { OPERATOR_NAMESPACE } from '../../schemas/kubernetes.js'
import { shellWord } from '../core/wording.js'
import { FORCE_FILE } from '../machineconfig/running-pool.js'

export type DaemonCause =
  'drift' | 'os-update' | 'install-mismatch' | 'missing-config' | 'irreconcilable' | 'drain' | 'unit' | 'reboot'

export interface DaemonError {
  cause: DaemonCause
  /** Its first group is the subject: a name or a path, and never contents. */
  pattern: RegExp
  /** What is wrong with the node. */
  says: (subject: string) => string
  /** The safe one first. */
  fixes: (node: string, subject: string) => string[]
}

export const onNode = (node: string, command: string): string =>
  `oc debug node/${shellWord(node)} -- chroot /host ${command}`

/** The arguments of `oc logs` and `oc exec` for the daemon of a node. */
export const daemonOf = (node: string): string =>
  `-n ${OPERATOR_NAMESPACE} -c machine-config-daemon $(oc get pods -n ${OPERATOR_NAMESPACE} -l k8s-app=machine-config-daemon --field-selector spec.nodeName=${shellWord(node)} -o name)`

export const daemonLog = (node: string): string => `oc logs ${daemonOf(node)}`

const force = (node: string): string =>
  `As a last resort, have the daemon apply the whole config again, which drains and reboots the node: ${onNode(node, `touch ${FORCE_FILE}`)}`

const readLog = (node: string): string => `Read the daemon's log: ${daemonLog(node)}`

export const DAEMON_ERRORS: DaemonError[] = [
  {
    cause: 'drift',
    pattern: /content mismatch for file:? "?([^"\s]+)/,
    says: (path) => `${path} has been changed on the node`,
    fixes: (node) => [force(node)],
  },
  {
    cause: 'drift',
    pattern: /could not stat file:? "([^"\n]+)"/,
    says: (path) => `${path} is missing on the node`,
    fixes: (node) => [force(node)],
  },
  {
    cause: 'drift',
    pattern: /mode mismatch for file: "([^"\n]+)"/,
    says: (path) => `${path} has another mode on the node`,
    fixes: (node) => [force(node)],
  },
  {
    cause: 'drift',
    pattern: /unit "([\w@:.\\-]+)" expected enabled=true/,
    says: (unit) => `${unit} has been disabled on the node`,
    fixes: (node, unit) => [`Enable it again: ${onNode(node, `systemctl enable ${shellWord(unit)}`)}`, force(node)],
  },
  {
    cause: 'drift',
    pattern: /unit "([\w@:.\\-]+)" expected enabled=false/,
    says: (unit) => `${unit} has been enabled on the node`,
    fixes: (node, unit) => [`Disable it again: ${onNode(node, `systemctl disable ${shellWord(unit)}`)}`, force(node)],
  },
  {
    cause: 'drift',
    pattern:
      /(?:invalid unit masked setting\. path: |error while evaluation symlink for path )"\/etc\/systemd\/system\/([\w@:.\\-]+)"/,
    says: (unit) => `${unit} is no longer masked on the node`,
    fixes: (node, unit) => [`Mask it again: ${onNode(node, `systemctl mask --force ${shellWord(unit)}`)}`, force(node)],
  },
  {
    cause: 'drift',
    pattern: /missing expected kernel arguments/,
    says: () => 'the node has booted without some kernel arguments of its config',
    fixes: (node) => [`Compare them with the config's: ${onNode(node, 'rpm-ostree kargs')}`, force(node)],
  },
  {
    cause: 'os-update',
    pattern: /expected target osImageURL/,
    says: () => 'the node has booted into another OS image than that of its config',
    fixes: (node) => [
      `See why the new image was not put in place: ${onNode(node, 'sh -c "rpm-ostree status; journalctl -b -1 -u ostree-finalize-staged"')}`,
      force(node),
    ],
  },
  {
    cause: 'os-update',
    pattern: /failed to update OS[^]*Transaction in progress/,
    says: () => 'the OS update fails, since rpm-ostree is busy with another transaction',
    fixes: (node) => [`Restart it, and the daemon tries again: ${onNode(node, 'systemctl restart rpm-ostreed')}`],
  },
  {
    cause: 'os-update',
    pattern: /failed to update OS (?:to|from)|error pulling extensions image/,
    says: () => 'the new OS image cannot be pulled or applied',
    fixes: (node) => [
      'Check the pull secret, the proxy, the mirrors and the free space of the node. The daemon tries again by itself.',
      readLog(node),
    ],
  },
  {
    cause: 'drift',
    // In old releases, only the log says what differs.
    pattern: /unexpected on-disk state(?: validating against [\w.-]+)?$/,
    says: () => 'something on the node differs from its config',
    fixes: (node) => [readLog(node), force(node)],
  },
  {
    cause: 'install-mismatch',
    pattern: /bootstrap generated MC ([\w.-]+)/,
    says: (config) => `the node was installed with ${config}, and the cluster has rendered another config`,
    fixes: (node) => [
      `Read how they differ, which may show secrets: ${onNode(node, 'cat /etc/machine-config-daemon/bootstrapconfigdiff')}`,
      "Make the installer's manifests agree with the cluster's. If the cluster is new, install it again with those.",
    ],
  },
  {
    cause: 'missing-config',
    pattern: /"(rendered-[\w.-]+)" not found/,
    says: (config) => `its rendered config ${config} does not exist`,
    fixes: (node, config) => [
      `If it was deleted, create it again from a backup. The node may have a copy; check that it is named ${config}: ${onNode(node, 'cat /etc/machine-config-daemon/currentconfig')}`,
      "If the cluster is new, make the installer's manifests agree with the cluster's, and install it again.",
    ],
  },
  {
    cause: 'irreconcilable',
    pattern: /can't reconcile config [\w.-]+ with ([\w.-]+)/,
    says: (config) => `${config} has a change that a running node cannot take`,
    fixes: () => ['Undo that change in its MachineConfig. The node then goes on by itself.'],
  },
  {
    cause: 'drain',
    pattern: /failed to drain node/,
    says: () => 'its drain has failed for a long time',
    fixes: () => [],
  },
  {
    cause: 'drain',
    pattern: /failed to uncordon node/,
    says: () => 'the controller does not uncordon it',
    fixes: () => [
      'Check that the controller runs: oc get pods -n openshift-machine-config-operator -l k8s-app=machine-config-controller',
    ],
  },
  {
    cause: 'unit',
    pattern: /error (?:enabling|disabling) units?(?:[^]*?([\w@:.\\-]+\.(?:service|socket|timer|mount|path|target)))?/,
    says: (unit) => `systemd cannot enable or disable ${unit || 'a unit'}, which may be masked or absent`,
    fixes: (node) => ['Correct the unit in its MachineConfig, which reboots the pool.', readLog(node)],
  },
  {
    cause: 'reboot',
    pattern: /reboot command failed/,
    says: () => 'the node does not reboot',
    fixes: (node) => [`See what keeps it: ${onNode(node, 'journalctl -b -p warning')}`, readLog(node)],
  },
]

export function daemonErrorIn(reason = ''): { error: DaemonError; subject: string } | undefined {
  const error = DAEMON_ERRORS.find(({ pattern }) => pattern.test(reason))
  return error && { error, subject: error.pattern.exec(reason)?.[1] ?? '' }
}
