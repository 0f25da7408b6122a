import type { Group2, User2 } from '../../../schemas/ignition2.js'
import type { User3 } from '../../../schemas/ignition3.js'
import { FILE_MODE } from '../config.js'
import type { TranslationContext } from '../context.js'
import { MountsGoingUp } from '../disks/mounts-up.js'
import { encodeDataUrl } from '../inline.js'
import { withModeRules, type Model, type Steps } from '../model.js'
import { originOf, overlay, withOrigin } from '../origin.js'
import { cleanPath, NETWORK_DIRECTORY, UNIT_DIRECTORY, unitFilesOf } from '../paths.js'
import { upUnits } from '../units.js'
import { upEntries, type Tree } from './entries.js'

const listed = (items: string[] | undefined): string[] | undefined => (items?.length ? [...new Set(items)] : undefined)

/** Spec 2 takes an empty text or list as not given. Only an empty password hash means something. */
function accountOf({ create, ...given }: User2): User3 {
  const user = withOrigin({ ...given, ...create }, originOf(given))
  const { gecos, homeDir, primaryGroup, shell } = user
  return {
    ...user,
    gecos: gecos || undefined,
    homeDir: homeDir || undefined,
    primaryGroup: primaryGroup || undefined,
    shell: shell || undefined,
    groups: listed(user.groups),
    sshAuthorizedKeys: listed(user.sshAuthorizedKeys),
  }
}

/** Spec 2 locks a group's password with `*`, and recent spec 3 releases leave that to groupadd. */
const upGroup = (group: Group2): Group2 => ({ ...group, passwordHash: group.passwordHash || '*' })

/** A later entry modifies the account, so the options for creating one no longer count. */
const WITHOUT_CREATION_OPTIONS = {
  noCreateHome: undefined,
  noUserGroup: undefined,
  noLogInit: undefined,
  system: undefined,
}

function noteRepeat(user: User3, earlierUsers: Map<string, User3>, context: TranslationContext): void {
  const note = (message: string): void => context.dependsOnImage(originOf(user), message, `user ${user.name}`)
  // A new user brings a group of the same name, too late for an entry that is folded into an earlier one.
  if (user.groups?.some((group) => group !== user.name && earlierUsers.has(group))) {
    note("spec 3 adds a user's groups at the first entry for that user; exact when they exist by then")
  }
  if (user.uid !== undefined || user.homeDir || user.primaryGroup) {
    note('spec 2 creates the account and then changes it, and spec 3 does one step; exact when the user exists')
  }
  context.changed(originOf(user), 'folded into the earlier entry for this user')
}

function upUsers(users: User2[], context: TranslationContext): User3[] {
  const byName = new Map<string, User3>()
  for (const user of users.map(accountOf)) {
    const earlier = byName.get(user.name)
    if (earlier) noteRepeat(user, byName, context)
    byName.set(user.name, earlier ? overlay([earlier, { ...user, ...WITHOUT_CREATION_OPTIONS }]) : user)
  }
  return [...byName.values()]
}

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
  const mounts = new MountsGoingUp(steps, context)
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
