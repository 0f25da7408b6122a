// Rules about users, groups and their credentials.
import type { User3 } from '../../../schemas/ignition3.js'
import { entriesOf } from '../../ignition/config.js'
import { originOf } from '../../ignition/origin.js'
import { ancestors, directoryOnRhcos, pathOnRhcos } from '../../ignition/paths.js'
import { BLANK_OR_COMMENT, contentsIn, unitTextsIn, usersOf } from '../parts.js'
import { IMAGE_USERS, JOINABLE_GROUPS, OTHER_IMAGE_GROUPS } from '../rhcos.js'
import { hit, LIKELY_MISTAKE, type Rule, type Subject } from '../rule.js'

const SSH_KEY = /(^|\s)(ssh-(rsa|dss|ed25519)|ecdsa-sha2-|sk-)\S*\s+AAAA[A-Za-z\d+/]+=*(\s|$)/
const KEY_TYPE = /^(ssh-|ecdsa-sha2-|sk-)/
const MOST_PIECES_OF_A_KEY = 30
/** Ignition makes .ssh itself. */
const BELOW_A_HOME = /^\/var\/home\/[^/]+\/(?!\.ssh(\/authorized_keys\.d)?$)./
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

/** A key begins with the length and the name of its type, and goes on in parts that each begin with their length. */
function isWholeKey(base64: string): boolean {
  const bytes = Buffer.from(base64, 'base64')
  let [offset, parts] = [0, 0]
  for (; offset + 4 <= bytes.length; parts++) offset += 4 + bytes.readUInt32BE(offset)
  return offset === bytes.length && parts > 1
}

/** Whether the words after a key's type make a whole key only when they are put together. */
function isSplit(keys: string[]): boolean {
  const words = keys.join(' ').split(/\s+/)
  return words.some((word, start) => {
    if (!KEY_TYPE.test(words[start - 1] ?? '') || isWholeKey(word)) return false
    const following = words.slice(start, start + MOST_PIECES_OF_A_KEY)
    return following.some((_, count) => isWholeKey(following.slice(0, count + 1).join('')))
  })
}

export const ACCOUNT_RULES: Rule[] = [
  {
    name: 'ssh-key-split',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig', 'Ignition'],
    reason: 'A line break in YAML has split an SSH key',
    remedy: 'Write the key on one line.',
    find: (subject) =>
      usersOf(subject)
        .filter(({ sshAuthorizedKeys = [] }) => isSplit(sshAuthorizedKeys))
        .map((user) => {
          const index = Math.max(0, user.sshAuthorizedKeys?.findIndex((key) => isSplit([key])) ?? 0)
          const message = `a key of user ${user.name} has a space or a line break in it, so sshd ignores it`
          return hit(originOf(user, 'sshAuthorizedKeys', index), message)
        }),
  },
  {
    name: 'home-parents',
    ...LIKELY_MISTAKE,
    scope: ['pool', 'host', 'Ignition'],
    reason: "The directories between a home and a user's file in it belong to root",
    remedy:
      'Add them as directories with that owner. A running pool refuses new directories, so there use /etc/tmpfiles.d.',
    *find(subject) {
      const owned = entriesOf(subject.model.storage).filter(({ user }) => user?.id || (user?.name ?? 'root') !== 'root')
      const given = new Set(owned.map(({ path }) => pathOnRhcos(path)))
      const repairs = (): boolean =>
        unitTextsIn(subject).some(({ text }) => text.includes('chown')) ||
        contentsIn(subject).some(({ path, bytes }) => path.includes('/tmpfiles.d/') && bytes.includes('/home/'))
      for (const entry of owned) {
        const ofRoot = ancestors(pathOnRhcos(entry.path)).filter((path) => BELOW_A_HOME.test(path) && !given.has(path))
        if (ofRoot.length === 0 || repairs()) continue
        for (const path of ofRoot) given.add(path)
        yield hit(
          originOf(entry, 'path'),
          `these directories will belong to root, so its owner cannot write there: ${ofRoot.toReversed().join(', ')}`,
        )
      }
    },
  },
  {
    name: 'ssh-key-format',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig', 'Ignition'],
    reason: 'An SSH key lacks its type',
    remedy: 'Give the whole line of the .pub file, such as ssh-ed25519 AAAA....',
    *find(subject) {
      const isBad = (key: string): boolean =>
        key.split('\n').some((line) => !BLANK_OR_COMMENT.test(line) && !SSH_KEY.test(line))
      for (const user of usersOf(subject).filter(({ sshAuthorizedKeys = [] }) => !isSplit(sshAuthorizedKeys))) {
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
