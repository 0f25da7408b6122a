import { join } from 'node:path'
import { finding } from '../../core/finding.js'
import { failed, failuresOf, ok } from '../../core/result.js'
import type { Contents } from '../../files/read.js'
import { decodeText } from '../../documents/text.js'
import { toYaml } from '../../documents/yaml-dialect.js'
import { KUBECONFIG_PATH } from '../file-source.js'
import type { NodeFiles } from '../snapshot.js'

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
  if (contents && (!contents.ok || decodeText(contents.value)?.trim())) return contents
  return failed(
    finding('error', 'missing-input', 'is empty', { file, path: [] }, 'Check the Secret node-bootstrapper-token.'),
  )
}

/** `currentCa` is the API server's CA in base64, if the cluster publishes one. */
export function nodeKubeconfig(
  access: NodeAccess,
  files: ReadonlyMap<string, Contents>,
  currentCa: string | undefined,
): NodeFiles {
  const [tokenFile, caFile] = tokenFiles(access)
  const token = filled(files, tokenFile)
  const ca = currentCa ? ok(Buffer.from(currentCa, 'base64')) : filled(files, caFile)
  if (!token.ok || !ca.ok) return { nodeFiles: [], nodeFileErrors: failuresOf([token, ca]) }
  const kubeconfig = toYaml({
    'clusters': [
      {
        cluster: { 'certificate-authority-data': ca.value.toString('base64'), 'server': access.apiServerUrl },
        name: 'local',
      },
    ],
    'contexts': [{ context: { cluster: 'local', user: 'kubelet' }, name: 'kubelet' }],
    'current-context': 'kubelet',
    'preferences': {},
    'users': [{ name: 'kubelet', user: { token: decodeText(token.value)?.trim() } }],
  })
  return { nodeFiles: [{ path: KUBECONFIG_PATH, contents: Buffer.from(kubeconfig) }], nodeFileErrors: [] }
}
