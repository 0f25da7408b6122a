// Runs a real Ignition on a config in a throwaway root and reports what it did to that root. Needs root and bubblewrap.
// Only the `file` platform and the fetch and files stages ever run: the others contact metadata services and write to disks.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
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
const NOISE =
  /^\/(etc\/(\.ignition-result\.json|\.pwd\.lock|(passwd|group|shadow|gshadow|subuid|subgid)-)|var\/log(\/|$))|\/\.authorized_keys\.d\.lock$|\/\.ssh\/authorized_keys$/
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

/** systemd takes the first preset line for a unit. Releases differ in line order and in whether they write `disable` lines. */
function enabledUnits(root) {
  const preset = join(root, PRESETS, '20-ignition.preset')
  const first = new Map()
  for (const line of fs.existsSync(preset) ? fs.readFileSync(preset, 'utf8').split('\n') : []) {
    const [, verb, unit] = /^(enable|disable) (.*)$/.exec(line) ?? []
    if (verb && !first.has(unit)) first.set(unit, verb)
  }
  return [...first].filter(([, verb]) => verb === 'enable').map(([unit]) => unit)
}

function survey(root, directory = '/', tree = {}) {
  for (const entry of fs.readdirSync(join(root, directory), { withFileTypes: true })) {
    const name = join(directory, entry.name)
    if (NOISE.test(name)) continue
    if (name === PRESETS) {
      for (const unit of enabledUnits(root)) tree[`unit ${unit}`] = 'enabled'
      continue
    }
    tree[name.replace(/\/coreos-ignition$/, '/ignition')] = describe(join(root, name))
    if (entry.isDirectory()) survey(root, name, tree)
  }
  return tree
}

const majors = new Map()
function readsSpec2(binary) {
  if (!majors.has(binary))
    majors.set(binary, /^ *-oem /m.test(spawnSync(binary, ['-h'], { encoding: 'utf8' }).stderr ?? ''))
  return majors.get(binary)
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
    fs.mkdirSync(join(work, 'bin'))
    for (const [name, script] of Object.entries(STAND_INS))
      fs.writeFileSync(join(work, 'bin', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
    fs.writeFileSync(join(work, 'config.ign'), configText)

    const spec2 = readsSpec2(binary)
    const platform = spec2
      ? ['-oem', 'file']
      : ['-platform', 'file', '-state-file', `${work}/state`, '-neednet', `${work}/neednet`]
    const sandbox = [
      '--ro-bind',
      '/',
      '/',
      '--bind',
      work,
      work,
      '--dev',
      '/dev',
      '--proc',
      '/proc',
      '--tmpfs',
      '/run',
      '--die-with-parent',
    ]
    if (!net) sandbox.push('--unshare-net')
    const env = {
      ...process.env,
      PATH: `${work}/bin:${process.env.PATH}`,
      TMPDIR: work,
      IGNITION_CONFIG_FILE: `${work}/config.ign`,
    }
    for (const stage of spec2 ? ['files'] : ['fetch', 'files']) {
      const args = [
        ...sandbox,
        binary,
        ...platform,
        '-stage',
        stage,
        '-root',
        root,
        '-config-cache',
        `${work}/cache`,
        '-log-to-stdout',
      ]
      const run = spawnSync(program('bwrap') ?? 'bwrap', args, {
        env,
        encoding: 'utf8',
        timeout: 20_000,
        maxBuffer: 1 << 28,
      })
      if (run.status === 0) continue
      const said = `${run.stdout}${run.stderr}`.match(/CRITICAL.*/g)?.at(-1) ?? run.error?.message ?? run.stderr
      return { ok: false, error: said.replaceAll(root, '').slice(0, 400) }
    }

    const after = survey(root)
    const changed = [...new Set([...Object.keys(before), ...Object.keys(after)])]
      .filter((name) => before[name] !== after[name])
      .toSorted()
    return { ok: true, changes: Object.fromEntries(changed.map((name) => [name, after[name] ?? 'removed'])) }
  } finally {
    fs.rmSync(work, { recursive: true, force: true })
  }
}
