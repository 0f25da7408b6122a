import { FILE_MODE } from '../config.js'
import type { TranslationContext } from '../context.js'
import { encodeDataUrl } from '../data-url.js'
import { mountsGoingUp } from '../disks/mounts-up.js'
import type { Model, Steps } from '../model.js'
import { withModeRules } from '../modes.js'
import { originOf, withOrigin } from '../origin.js'
import { cleanPath, NETWORK_DIRECTORY, UNIT_DIRECTORY } from '../paths.js'
import { unitFilesOf } from '../unit-files.js'
import { upEntries } from './entries.js'
import type { Tree } from './tree.js'
import { upUnits } from './units.js'
import { upGroup, upUsers } from './users.js'

/** Spec 2 writes units after all other entries, so they replace whatever is at their paths. */
function writeUnitFiles({ systemd, networkd }: Steps, tree: Tree, context: TranslationContext): void {
  for (const { path, holder } of unitFilesOf(UNIT_DIRECTORY, systemd?.units)) tree.clear(path, holder)
  for (const { path, contents, holder } of unitFilesOf(NETWORK_DIRECTORY, networkd?.units)) {
    const file = { path, overwrite: true, mode: FILE_MODE, contents: { source: encodeDataUrl(contents) } }
    tree.clear(path, holder)
    tree.put({ list: 'files', entry: withOrigin(file, originOf(holder)) })
    context.changed(originOf(holder), `wrote the networkd unit as the file ${path}`)
  }
}

function upIgnition({ config, proxy, security, ...ignition }: Steps['ignition']): Model['ignition'] {
  const authorities = new Map(security?.tls?.certificateAuthorities?.map((authority) => [authority.source, authority]))
  return {
    ...ignition,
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
 * From spec 2 to the model. Spec 2 is a list of things to do in order, and spec 3 a description of the result.
 * `unsetFileMode` is what a file without a mode gets.
 */
export function up(steps: Steps, unsetFileMode: number | undefined, context: TranslationContext): Model {
  const { networkd: _networkd, ...sections } = steps
  const { ignition, passwd, storage = {}, systemd } = sections
  const mounts = mountsGoingUp(steps, context)
  const tree = upEntries(storage, mounts, unsetFileMode, context)
  writeUnitFiles(steps, tree, context)
  const model = {
    ...sections,
    ignition: upIgnition(ignition),
    passwd: passwd && { ...passwd, users: upUsers(passwd.users ?? [], context), groups: passwd.groups?.map(upGroup) },
    storage: {
      ...storage,
      raid: storage.raid?.map((raid) => ({ ...raid, devices: raid.devices?.map((device) => cleanPath(device)) })),
      filesystems: mounts.filesystems,
      ...tree.lists(),
    },
    systemd: systemd && { ...systemd, units: upUnits(systemd.units ?? [], context) },
  }
  // All of spec 2 reads a mode alike.
  return withModeRules(model, '2.4.0')
}
