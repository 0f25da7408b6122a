// Notes about partitions, filesystems and mounts are in the tests of disks.
import { translate } from '../../dist/src/ignition/index.js'
import t from '../helpers/tap.js'
import { config, files, inline, withSeverity } from './configs.js'

const notesOf = (input) => withSeverity(translate(input, input.ignition.version === '2.2.0' ? '3.2' : '2.2'), 'note')
const units = (...list) => ({ systemd: { units: list } })
const users = (...list) => ({ passwd: { users: list } })
const directories = (...list) => ({ storage: { directories: list } })
const links = (...list) => ({ storage: { links: list } })

/** A note's path, its subjects, and the condition that it ends with. */
const summary = ({ path, subjects, message }) => [path, ...subjects, message.split('; exact when ')[1]]

t.test('going up', async (t) => {
  const entry = { filesystem: 'root', path: '/etc/a' }
  const rows = [
    [files({ ...entry, append: true }), ['storage.files.0', '/etc/a', 'the file exists']],
    [files({ ...entry, append: true, mode: 420 })],
    [files({ ...entry, path: '/etc/a/' }), ['storage.files.0.path', '/etc/a/', 'the path is not a link']],
    [directories({ ...entry, mode: 448 }), ['storage.directories.0', '/etc/a', 'the parents exist']],
    [directories({ ...entry, mode: 493 })],
    [users({ name: 'a' }, { name: 'a', uid: 1500 }), ['passwd.users.1', 'user a', 'the user exists']],
    [
      users({ name: 'a' }, { name: 'b' }, { name: 'a', groups: ['b'] }),
      ['passwd.users.2', 'user a', 'they exist by then'],
    ],
    [
      units({ name: 'a.service', enabled: false }, { name: 'a.service' }),
      ['systemd.units.0.enabled', 'a.service', 'the image has none'],
    ],
  ]
  for (const [sections, ...expected] of rows) t.strictSame(notesOf(config('2.2.0', sections)).map(summary), expected)
})

t.test('going down', async (t) => {
  const link = { path: '/etc/a', overwrite: true }
  const rows = [
    [files({ path: '/etc/a' }), ['storage.files.0', '/etc/a', 'the file is new']],
    [files({ path: '/etc/a', append: [{ source: 'data:,a' }] }), ['storage.files.0', '/etc/a', 'the file exists']],
    [directories({ path: '/etc/a' }), ['storage.directories.0', '/etc/a', 'the directory is new']],
    [links({ path: '/etc/a', target: '/b' }), ['storage.links.0', '/etc/a', 'the link is new']],
    [links({ ...link, target: 'b' }), ['storage.links.0', '/etc/a', "the target is missing or root's"]],
    [links({ ...link, target: '/b' })],
    [{ passwd: { groups: [{ name: 'a' }] } }, ['passwd.groups.0', 'group a', 'the group is new']],
    [units({ name: 'a.service', mask: false }), ['systemd.units.0.mask', 'a.service', 'the image does not mask it']],
    [
      units({ name: 'a@b.service', enabled: true }),
      ['systemd.units.0.enabled', 'a@b.service', 'the instance has a unit file of its own'],
    ],
  ]
  for (const [sections, ...expected] of rows) t.strictSame(notesOf(config('3.2.0', sections)).map(summary), expected)
})

t.test('notes of one kind are folded into one', async (t) => {
  const disabled = (name) => ({ name, enabled: false })
  const why = "spec 3 removes a disabled unit's links and spec 2 does not; exact when the image has none"
  const shown = (input) => notesOf(input).map(({ path, message, subjects }) => [path, message, subjects.length])

  t.strictSame(shown(config('3.2.0', units(disabled('a.service'), { name: 'b.service' }, disabled('c.timer')))), [
    ['systemd.units', `a.service, c.timer: ${why}`, 2],
  ])
  const names = Array.from({ length: 12 }, (_, index) => `u${index}.service`)
  t.strictSame(
    shown(config('3.2.0', units(...names.map(disabled)))),
    [['systemd.units', `${names.slice(0, 10).join(', ')} and 2 more: ${why}`, 12]],
    'a long list is cut in the message and whole in subjects',
  )
  const child = inline(config('3.2.0', units(disabled('b.service'))))
  t.strictSame(
    shown(config('3.2.0', units(disabled('a.service')), { config: { merge: [child] } })),
    [[undefined, `a.service, b.service: ${why}`, 2]],
    'also across an inline config',
  )
})
