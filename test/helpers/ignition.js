// Runs a real Ignition on a config in a throwaway root and reports what it did to that root. Needs root and bubblewrap.
// Only the `file` platform and the fetch and files stages run. Others contact metadata services or write to disks.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { directory } from './files.js'
import { program } from './programs.js'

// The machine before Ignition runs. The existing.* entries let a case show overwrite and append.
const IMAGE = {
  'etc/selinux/config': 'SELINUXTYPE=targeted\n',
  'etc/passwd': 'root:x:0:0::/root:/bin/sh\ncore:x:1000:1000::/var/home/core:/bin/sh\n',
  'etc/group': 'root:x:0:\nwheel:x:10:\ncore:x:1000:\n',
  'etc/shadow': 'root:*:1::::::\ncore:*:1::::::\n',
  'etc/existing.conf': 'old\n',
  'etc/existing.d/kept': 'kept\n',
  'usr/lib/systemd/system/existing.service': '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n',
}

// Stand-ins for two programs that need a whole operating system inside the root.
const STAND_INS = {
  setfiles: 'cat >/dev/null',
  chroot: 'grep -q "^$3:" "$1/etc/passwd"',
}

// Bookkeeping that differs between Ignition releases whatever the config says.
const NOISE = [
  /^\/etc\/(\.ignition-result\.json|\.pwd\.lock)/,
  /^\/etc\/(passwd|group|shadow|gshadow|subuid|subgid)-/,
  /^\/var\/log(\/|$)/,
  /\/\.authorized_keys\.d\.lock$/,
  /\/\.ssh\/authorized_keys$/,
]
const SPEC_2_KEY_FILE = /\/coreos-ignition$/
const PRESET_LINE = /^(enable|disable) (.*)$/
const OEM_FLAG = /^ *-oem /m
const CRITICAL_LINES = /CRITICAL.*/g
const PRESETS = '/etc/systemd/system-preset'

function layImage(root) {
  for (const [name, text] of Object.entries(IMAGE)) {
    fs.mkdirSync(dirname(join(root, name)), { recursive: true })
    fs.writeFileSync(join(root, name), text)
  }
  fs.chmodSync(join(root, 'etc/existing.conf'), 0o640)
  fs.mkdirSync(join(root, 'etc/systemd/system'), { recursive: true })
  fs.symlinkSync('existing.conf', join(root, 'etc/existing.link'))
  fs.mkdirSync(join(root, 'var/home/core'), { recursive: true })
  fs.chownSync(join(root, 'var/home/core'), 1000, 1000)
}

function describe(file) {
  const stat = fs.lstatSync(file)
  const owner = `${stat.uid}:${stat.gid}`
  if (stat.isSymbolicLink()) return `link ${owner} -> ${fs.readlinkSync(file)}`
  const mode = (stat.mode & 0o7777).toString(8).padStart(4, '0')
  if (stat.isDirectory()) return `dir ${mode} ${owner}`
  const bytes = fs.readFileSync(file)
  if (file.endsWith('/etc/shadow')) {
    // The third field is today's date.
    const hashes = bytes
      .toString()
      .trim()
      .split('\n')
      .map((line) => line.split(':', 2).join(':'))
    return `shadow ${hashes.join(', ')}`
  }
  const readable = bytes.length <= 400 && bytes.every((byte) => byte < 128)
  const body = readable
    ? JSON.stringify(bytes.toString())
    : `sha256:${createHash('sha256').update(bytes).digest('hex')}`
  return `file ${mode} ${owner} ${stat.nlink > 1 ? `links=${stat.nlink} ` : ''}${body}`
}

/** systemd takes the first preset line for a unit. Releases differ in line order and in their `disable` lines. */
function enabledUnits(root) {
  const preset = join(root, PRESETS, '20-ignition.preset')
  const first = new Map()
  for (const line of fs.existsSync(preset) ? fs.readFileSync(preset, 'utf8').split('\n') : []) {
    const [, verb, unit] = PRESET_LINE.exec(line) ?? []
    if (verb && !first.has(unit)) first.set(unit, verb)
  }
  return [...first].filter(([, verb]) => verb === 'enable').map(([unit]) => unit)
}

function survey(root, parent = '/', tree = {}) {
  for (const entry of fs.readdirSync(join(root, parent), { withFileTypes: true })) {
    const name = join(parent, entry.name)
    if (NOISE.some((pattern) => pattern.test(name))) continue
    if (name === PRESETS) {
      for (const unit of enabledUnits(root)) tree[`unit ${unit}`] = 'enabled'
      continue
    }
    tree[name.replace(SPEC_2_KEY_FILE, '/ignition')] = describe(join(root, name))
    if (entry.isDirectory()) survey(root, name, tree)
  }
  return tree
}

const majors = new Map()
function readsSpec2(binary) {
  if (!majors.has(binary)) {
    const usage = spawnSync(binary, ['-h'], { encoding: 'utf8' }).stderr ?? ''
    majors.set(binary, OEM_FLAG.test(usage))
  }
  return majors.get(binary)
}

let programs
/** The stand-ins in `bin`. Spec 2 Ignition runs chroot from /usr/bin, so `usr-bin` is a copy with them added. */
function programsDirectory() {
  if (programs) return programs
  programs = directory()
  for (const name of ['bin', 'usr-bin', 'host-bin']) fs.mkdirSync(join(programs, name))
  for (const [name, script] of Object.entries(STAND_INS)) {
    fs.writeFileSync(join(programs, 'bin', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  }
  for (const name of new Set([...fs.readdirSync('/usr/bin'), ...Object.keys(STAND_INS)])) {
    const source = Object.hasOwn(STAND_INS, name) ? 'bin' : 'host-bin'
    fs.symlinkSync(join(programs, source, name), join(programs, 'usr-bin', name))
  }
  return programs
}

function sandboxFor(binary, work, { net }) {
  const withChroot = [
    ['--ro-bind', '/usr/bin', join(programsDirectory(), 'host-bin')],
    ['--ro-bind', join(programsDirectory(), 'usr-bin'), '/usr/bin'],
  ]
  return [
    ['--ro-bind', '/', '/'],
    ['--bind', work, work],
    ['--dev', '/dev'],
    ['--proc', '/proc'],
    ['--tmpfs', '/run'],
    ['--die-with-parent'],
    ...(readsSpec2(binary) ? withChroot : []),
    ...(net ? [] : ['--unshare-net']),
  ].flat()
}

/** What Ignition said when it failed, or undefined. */
function runStages(binary, work, options) {
  const root = join(work, 'root')
  const env = {
    ...process.env,
    PATH: `${programsDirectory()}/bin:${process.env.PATH}`,
    TMPDIR: work,
    IGNITION_CONFIG_FILE: `${work}/config.ign`,
  }
  const spec2 = { platform: ['-oem', 'file'], stages: ['files'] }
  const spec3 = {
    platform: ['-platform', 'file', '-state-file', `${work}/state`, '-neednet', `${work}/neednet`],
    stages: ['fetch', 'files'],
  }
  const { platform, stages } = readsSpec2(binary) ? spec2 : spec3
  for (const stage of stages) {
    const flags = ['-stage', stage, '-root', root, '-config-cache', `${work}/cache`, '-log-to-stdout']
    const args = [...sandboxFor(binary, work, options), binary, ...platform, ...flags]
    const run = spawnSync(program('bwrap') ?? 'bwrap', args, {
      env,
      encoding: 'utf8',
      timeout: 20_000,
      maxBuffer: 1 << 28,
    })
    if (run.status === 0) continue
    const said = `${run.stdout}${run.stderr}`.match(CRITICAL_LINES)?.at(-1) ?? run.error?.message ?? run.stderr
    return said.replaceAll(root, '').slice(0, 400)
  }
  return undefined
}

/**
 * Returns `{ ok: true, changes }` (path to description, or "removed") or `{ ok: false, error }`. The host is mounted
 * read-only and has no network unless `net` is set, for a pointer config that names a test server on loopback.
 */
export function boot(binary, configText, { net = false } = {}) {
  const work = fs.mkdtempSync(join(tmpdir(), 'boot-'))
  try {
    fs.chmodSync(work, 0o755)
    const root = join(work, 'root')
    layImage(root)
    const before = survey(root)
    fs.writeFileSync(join(work, 'config.ign'), configText)
    const error = runStages(binary, work, { net })
    if (error !== undefined) return { ok: false, error }

    const after = survey(root)
    const names = [...new Set([...Object.keys(before), ...Object.keys(after)])].toSorted()
    const changed = names.filter((name) => before[name] !== after[name])
    return { ok: true, changes: Object.fromEntries(changed.map((name) => [name, after[name] ?? 'removed'])) }
  } finally {
    fs.rmSync(work, { recursive: true, force: true })
  }
}
