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

export function upUsers(users: User2[], context: TranslationContext): User3[] {
  const byName = new Map<string, User3>()
  for (const user of users.map(accountOf)) {
    const earlier = byName.get(user.name)
    if (earlier) noteRepeat(user, byName, context)
    byName.set(user.name, earlier ? overlay([earlier, { ...user, ...WITHOUT_CREATION_OPTIONS }]) : user)
  }
  return [...byName.values()]
}
