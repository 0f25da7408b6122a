// The files that the server adds to every config: a kubeconfig, and the CAs of registries.
import { join } from 'node:path'
import { configMap, OPERATOR_NAMESPACE } from '../../schemas/kubernetes.js'
import { failed, failuresOf, type Finding, finding, ok } from '../core/finding.js'
import { decodeText } from '../documents/text.js'
import { toYaml } from '../documents/yaml-dialect.js'
import type { Contents } from '../files/read.js'
import { type ApiResource, checkedBy, needed, type Objects } from '../kubernetes/objects.js'

/** A file that the server adds to every config. */
export interface NodeFile {
  path: string
  contents: Buffer
}

export interface NodeFiles {
  nodeFiles: NodeFile[]
  /** Why a node file is lacking. No pool is served without it. */
  nodeFileErrors: Finding[]
}

export const NO_NODE_FILES: NodeFiles = { nodeFiles: [], nodeFileErrors: [] }

export const KUBECONFIG_PATH = '/etc/kubernetes/kubeconfig'

/** Files on this machine that go to every node: from their path on the node to their path here. */
export type Extras = ReadonlyMap<string, string>

export function extrasOf(kubeconfig: string | undefined, registryCertificates: [host: string, file: string][]): Extras {
  const extras = new Map(registryCertificates.map(([host, file]) => [`/etc/docker/certs.d/${host}/ca.crt`, file]))
  return kubeconfig === undefined ? extras : new Map([[KUBECONFIG_PATH, kubeconfig], ...extras])
}

/** The extras as they were read, by their path on this machine. */
export function nodeFilesOf(extras: Extras, contentsByFile: ReadonlyMap<string, Contents>): NodeFiles {
  const nodeFiles = [...extras].flatMap(([path, file]) => {
    const contents = contentsByFile.get(file)
    return contents?.ok ? [{ path, contents: contents.value }] : []
  })
  return { nodeFiles, nodeFileErrors: failuresOf([...contentsByFile.values()]) }
}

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
function nodeKubeconfig(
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

const API_SERVER_CA: ApiResource<string | undefined> = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  namespace: OPERATOR_NAMESPACE,
  name: 'kubeconfig-data',
  read: (located) => ok(checkedBy(configMap)(located).value?.binaryData?.['ca-bundle.crt']),
  optional: 'nodes get the CA of the bootstrap token',
}

/** The kubeconfig with which a node joins this cluster. `files` are those of `tokenFiles`. */
export async function readNodeKubeconfig(
  objects: Objects,
  access: NodeAccess,
  files: ReadonlyMap<string, Contents>,
): Promise<NodeFiles> {
  const [currentCa] = needed(await objects.list(API_SERVER_CA)).items
  return nodeKubeconfig(access, files, currentCa)
}
