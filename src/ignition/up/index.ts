import type { Config2 } from '../../../schemas/ignition2.js'
import type { Config3 } from '../../../schemas/ignition3.js'
import { FILE_MODE } from '../config.js'
import type { TranslationContext } from '../context.js'
import { encodeDataUrl } from '../data-url.js'
import { originOf, withOrigin } from '../origin.js'
import { cleanPath, NETWORK_DIRECTORY, UNIT_DIRECTORY, unitPath } from '../paths.js'
import { upDisk, upFilesystems } from './disks.js'
import { upNodes } from './nodes.js'
import { upUnits } from './units.js'
import { upGroup, upUsers } from './users.js'

/** The files that spec 2 writes for units, in the order that it writes them. It skips those with no contents. */
function unitFiles(
  directory: string,
  section: Config2['networkd'],
): { path: string; contents: string; entry: object }[] {
  return (section?.units ?? []).flatMap((unit) =>
    [...(unit.dropins ?? []), unit].flatMap((entry) =>
      entry.contents
        ? [
            {
              path: unitPath(directory, unit.name, entry === unit ? undefined : entry.name),
              contents: entry.contents,
              entry,
            },
          ]
        : [],
    ),
  )
}

function upIgnition({ config, proxy, security, ...ignition }: Config2['ignition']): Config3['ignition'] {
  const authorities = new Map(security?.tls?.certificateAuthorities?.map((authority) => [authority.source, authority]))
  return {
    ...ignition,
    version: '3.0.0',
    config: { merge: config?.append, replace: config?.replace },
    security: { tls: { certificateAuthorities: [...authorities.values()] } },
    proxy: proxy && {
      ...proxy,
      httpProxy: proxy.httpProxy || undefined,
      httpsProxy: proxy.httpsProxy || undefined,
      noProxy: [...new Set(proxy.noProxy)],
    },
  }
}

/**
 * The step from spec 2 to the model. Spec 2 is a list of things to do in order, and spec 3 a description of the result.
 * `unsetFileMode` is what a file without a mode gets.
 */
export function up(
  { networkd, ...config }: Config2,
  unsetFileMode: number | undefined,
  context: TranslationContext,
): Config3 {
  const { ignition, passwd, storage = {}, systemd } = config
  const tree = upNodes(storage, unsetFileMode, context)
  for (const { path, entry } of unitFiles(UNIT_DIRECTORY, systemd)) tree.clear(path, entry)
  for (const { path, contents, entry } of unitFiles(NETWORK_DIRECTORY, networkd)) {
    const file = { path, overwrite: true, mode: FILE_MODE, contents: { source: encodeDataUrl(contents) } }
    tree.clear(path, entry)
    tree.put({ list: 'files', node: withOrigin(file, originOf(entry)) })
    context.changed(originOf(entry), `wrote the networkd unit as the file ${path}`)
  }
  return {
    ...config,
    ignition: upIgnition(ignition),
    passwd: passwd && { ...passwd, users: upUsers(passwd.users ?? [], context), groups: passwd.groups?.map(upGroup) },
    storage: {
      ...storage,
      disks: storage.disks?.map(upDisk),
      raid: storage.raid?.map((raid) => ({ ...raid, devices: raid.devices?.map((device) => cleanPath(device)) })),
      filesystems: upFilesystems({ ...config, networkd }, context),
      ...tree.lists(),
    },
    systemd: systemd && { ...systemd, units: upUnits(systemd.units ?? [], context) },
  }
}
