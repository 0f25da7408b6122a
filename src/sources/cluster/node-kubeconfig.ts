import { join } from 'node:path'
import { finding, type Finding } from '../../core/finding.js'
import type { Contents } from '../../files/read-file.js'
import { decodeText } from '../../files/text.js'
import { toYaml } from '../../files/yaml-dialect.js'
import { KUBECONFIG_PATH } from '../file-source.js'
import type { Snapshot } from '../snapshot.js'

/** What a new node needs to reach the API server. */
export interface NodeAccess {
  apiServerUrl: string
  tokenDirectory: string
}

export const tokenFiles = ({ tokenDirectory }: NodeAccess): [token: string, ca: string] => [
  join(tokenDirectory, 'token'),
  join(tokenDirectory, 'ca.crt'),
]

function filled(files: ReadonlyMap<string, Contents>, file: string): Contents {
  const contents = files.get(file)
  if (contents && (!Buffer.isBuffer(contents) || decodeText(contents)?.trim())) return contents
  return finding('error', 'missing-input', 'is empty', { file, path: [] }, 'Check the Secret node-bootstrapper-token.')
}

/** `currentCa` is the API server's CA in base64, if the cluster publishes one. */
export function nodeKubeconfig(
  access: NodeAccess,
  files: ReadonlyMap<string, Contents>,
  currentCa: string | undefined,
): Pick<Snapshot, 'nodeFiles' | 'nodeFileErrors'> {
  const [tokenFile, caFile] = tokenFiles(access)
  const token = filled(files, tokenFile)
  const ca = currentCa ? Buffer.from(currentCa, 'base64') : filled(files, caFile)
  if (!Buffer.isBuffer(token) || !Buffer.isBuffer(ca)) {
    return {
      nodeFiles: [],
      nodeFileErrors: [token, ca].filter((contents): contents is Finding => !Buffer.isBuffer(contents)),
    }
  }
  const kubeconfig = toYaml({
    'clusters': [
      {
        cluster: { 'certificate-authority-data': ca.toString('base64'), 'server': access.apiServerUrl },
        name: 'local',
      },
    ],
    'contexts': [{ context: { cluster: 'local', user: 'kubelet' }, name: 'kubelet' }],
    'current-context': 'kubelet',
    'preferences': {},
    'users': [{ name: 'kubelet', user: { token: decodeText(token)?.trim() } }],
  })
  return { nodeFiles: [{ path: KUBECONFIG_PATH, contents: Buffer.from(kubeconfig) }], nodeFileErrors: [] }
}
