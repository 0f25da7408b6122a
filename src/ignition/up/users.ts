import type { Group2, User2 } from '../../../schemas/ignition2.js'
import type { User3 } from '../../../schemas/ignition3.js'
import type { TranslationContext } from '../context.js'
import { originOf, overlay, withOrigin } from '../origin.js'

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
export const upGroup = (group: Group2): Group2 => ({ ...group, passwordHash: group.passwordHash || '*' })

export function upUsers(users: User2[], context: TranslationContext): User3[] {
  const byName = new Map<string, User3>()
  for (const user of users.map(accountOf)) {
    const earlier = byName.get(user.name)
    if (!earlier) {
      byName.set(user.name, user)
      continue
    }
    // A new user brings a group of the same name, too late for an entry that is folded into an earlier one.
    if (user.groups?.some((group) => group !== user.name && byName.has(group))) {
      context.dependsOnImage(
        originOf(user),
        'spec 3 adds these groups at the first entry for this user; exact when they exist by then',
      )
    }
    // A later entry modifies the account, so the options for creating one no longer count.
    byName.set(
      user.name,
      overlay(earlier, {
        ...user,
        noCreateHome: undefined,
        noUserGroup: undefined,
        noLogInit: undefined,
        system: undefined,
      }),
    )
    context.changed(originOf(user), 'folded into the earlier entry for this user')
    if (user.uid !== undefined || user.homeDir || user.primaryGroup) {
      context.dependsOnImage(
        originOf(user),
        'spec 2 creates this account and then changes it, and spec 3 does one step; exact when the user exists',
      )
    }
  }
  return [...byName.values()]
}
