// Rules about users, groups and their credentials.
import type { User3 } from '../../../schemas/ignition3.js'
import { entriesOf } from '../../ignition/config.js'
import { originOf } from '../../ignition/origin.js'
import { directoryOnRhcos } from '../../ignition/paths.js'
import { BLANK_OR_COMMENT, usersOf } from '../parts.js'
import { IMAGE_USERS, JOINABLE_GROUPS, OTHER_IMAGE_GROUPS } from '../rhcos.js'
import { hit, LIKELY_MISTAKE, type Rule, type Subject } from '../rule.js'

const SSH_KEY = /(^|\s)(ssh-(rsa|dss|ed25519)|ecdsa-sha2-|sk-)\S*\s+AAAA[A-Za-z\d+/]+=*(\s|$)/
const HASH_OR_LOCKED = /^($|[!*]|\$\w+\$)/
const GROUP_ID = /^\d+$/

/** The users and the groups that the configs of a machine create. */
function madeIn({ model, host }: Subject): { users: Set<string>; groups: Set<string> } {
  const sections = [model, ...(host?.pools ?? [])].map(({ passwd }) => passwd)
  return {
    users: new Set(sections.flatMap((passwd) => passwd?.users ?? []).map(({ name }) => name)),
    groups: new Set(sections.flatMap((passwd) => passwd?.groups ?? []).map(({ name }) => name)),
  }
}

const homeOf = ({ homeDir, name }: User3): string => directoryOnRhcos(homeDir ?? `/home/${name}`)

export const ACCOUNT_RULES: Rule[] = [
  {
    name: 'ssh-key-format',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig', 'Ignition'],
    reason: 'An SSH key lacks its type',
    remedy: 'Give the whole line of the .pub file, such as ssh-ed25519 AAAA....',
    *find(subject) {
      const isBad = (key: string): boolean =>
        key.split('\n').some((line) => !BLANK_OR_COMMENT.test(line) && !SSH_KEY.test(line))
      for (const user of usersOf(subject)) {
        const index = user.sshAuthorizedKeys?.findIndex(isBad) ?? -1
        const message = `a key of user ${user.name} is no public key with its key type, so sshd ignores it`
        if (index >= 0) yield hit(originOf(user, 'sshAuthorizedKeys', index), message)
      }
    },
  },
  {
    name: 'plain-password',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig', 'Ignition'],
    reason: 'A password is no hash',
    remedy: 'Give the output of: openssl passwd -6',
    *find(subject) {
      for (const user of usersOf(subject).filter(({ passwordHash = '' }) => !HASH_OR_LOCKED.test(passwordHash))) {
        const message = `the password of user ${user.name} is no hash, so the login fails, and anyone who reads the config has it`
        yield hit(originOf(user, 'passwordHash'), message)
      }
    },
  },
  {
    name: 'unknown-owner',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'hosts'],
    reason: 'An entry belongs to a user or a group that the image lacks',
    remedy: 'Give a numeric id in place of the name.',
    *find(subject) {
      const made = madeIn(subject)
      const users = [IMAGE_USERS, made.users]
      const known = { user: users, group: [...users, made.groups, JOINABLE_GROUPS, OTHER_IMAGE_GROUPS] }
      for (const entry of entriesOf(subject.model.storage)) {
        for (const kind of ['user', 'group'] as const) {
          const { name, id } = entry[kind] ?? {}
          if (!name || id !== undefined || known[kind].some((names) => names.has(name))) continue
          const message = `${entry.path} belongs to the ${kind} ${name}, which RHCOS does not have, so the boot ends and the daemon fails`
          yield hit(originOf(entry, kind, 'name'), message)
        }
      }
    },
  },
  {
    name: 'unknown-group',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'hosts'],
    reason: "A user joins a group that is not in the image's `/etc/group`",
    remedy: 'Remove the group, or add the user to it from a unit.',
    *find(subject) {
      const { users, groups } = madeIn(subject)
      const isJoinable = (name: string): boolean =>
        JOINABLE_GROUPS.has(name) ||
        GROUP_ID.test(name) ||
        groups.has(name) ||
        (users.has(name) && !IMAGE_USERS.has(name))
      for (const user of usersOf(subject)) {
        for (const group of (user.groups ?? []).filter((name) => !isJoinable(name))) {
          const message = `user ${user.name} cannot join the group ${group}, which is not in the image's /etc/group, so the boot ends`
          yield hit(originOf(user, 'groups'), message)
        }
      }
    },
  },
  {
    name: 'keys-without-home',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'host', 'Ignition'],
    reason: 'A user has SSH keys and no home directory',
    remedy: 'Remove noCreateHome.',
    *find(subject) {
      for (const user of usersOf(subject)) {
        if (!user.noCreateHome || !user.sshAuthorizedKeys?.length || IMAGE_USERS.has(user.name)) continue
        if (subject.model.storage?.directories?.some(({ path }) => directoryOnRhcos(path) === homeOf(user))) continue
        yield hit(
          originOf(user, 'noCreateHome'),
          `user ${user.name} has SSH keys and no home directory to hold them, so the boot ends`,
        )
      }
    },
  },
]
