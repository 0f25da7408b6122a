// Runs real Ignition's disk, mount and files stages in a throwaway VM, and describes the machine that they build.
// The VM has no network card, and its disks are temporary files. It is emulated, so it needs no virtualisation.
import { execFileSync, spawn } from 'node:child_process'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { needs, program, ROOT } from './programs.js'
import { readSurvey } from './vm-survey.js'

export const VM_DIRECTORY = process.env.VM_DIRECTORY ?? join(ROOT, '.tools/vm')
export const GUEST_DIRECTORY = join(ROOT, 'test/vm/guest')

const SECTOR_SIZES = { vda: 512, vdb: 512, vdc: 512, vdd: 4096 }
const DISK_BYTES = 2 ** 30
const MOST_MS_PER_JOB = 300_000

const KERNEL_ARGUMENTS = [
  'console=ttyS0 quiet panic=-1 random.trust_cpu=on',
  // These save time. With fixed addresses, the emulator reuses the code that it translated for an earlier process.
  'norandmaps nokaslr mitigations=off cryptomgr.notests init_on_alloc=0',
  'rdinit=/lib/systemd/systemd systemd.unit=disk-tests.service systemd.log_target=console',
  'disk-tests.throwaway',
]

const COMMAND_LINES = {
  2: { flags: '-oem file', stages: 'disks files' },
  3: { flags: '-platform file', stages: 'fetch disks mount files' },
}

/** Test options that skip when the VM cannot run. */
export function needsVm() {
  const programs = needs('qemu-system-x86_64', 'cpio', 'ignition')
  if (programs.skip || fs.existsSync(join(VM_DIRECTORY, 'initrd'))) return programs
  const reason = 'needs the VM: run scripts/build-vm.sh'
  if (process.env.MCS_REQUIRE_PROGRAMS) throw new Error(reason)
  return { skip: reason }
}

/** The Ignition builds that results are recorded from. Only Debian's is there unless a variable names the others. */
export const IGNITIONS = [
  { name: 'spec 2', path: process.env.IGNITION_SPEC2, major: 2, newestSpec: '2.4.0' },
  { name: 'Debian', path: program('ignition'), major: 3, newestSpec: '3.3.0' },
  { name: 'recent', path: process.env.IGNITION_SPEC3, major: 3, newestSpec: '3.6.0' },
]

export function ignitionsThatRead({ ignition: { version } }) {
  return IGNITIONS.filter(({ major, newestSpec }) => version.startsWith(`${major}.`) && version <= newestSpec)
}

function writeJob(tests, { ignition, config, setup = '' }, index) {
  const binary = `ignition-${IGNITIONS.indexOf(ignition)}`
  if (!fs.existsSync(join(tests, 'bin', binary))) fs.copyFileSync(ignition.path, join(tests, 'bin', binary))

  const { flags, stages } = COMMAND_LINES[ignition.major]
  const directory = join(tests, 'jobs', String(index).padStart(4, '0'))
  fs.mkdirSync(directory, { recursive: true })
  fs.writeFileSync(join(directory, 'variables'), `ignition='${binary} ${flags}'\nstages='${stages}'\n`)
  fs.writeFileSync(join(directory, 'setup'), `${setup}\n`)
  fs.writeFileSync(join(directory, 'config'), JSON.stringify(config))
}

/** The kernel unpacks a second archive behind the initrd, which carries the guest's scripts, Ignition and the jobs. */
function writeInitrd(work, jobs) {
  const tests = join(work, 'tests')
  fs.cpSync(GUEST_DIRECTORY, tests, { recursive: true })
  fs.mkdirSync(join(tests, 'bin'))
  jobs.forEach((job, index) => writeJob(tests, job, index))
  fs.copyFileSync(join(VM_DIRECTORY, 'initrd'), join(work, 'initrd'))
  execFileSync('sh', ['-c', 'find tests | cpio --quiet --create --format newc --owner 0:0 >> initrd'], { cwd: work })
}

/** A disk is a sparse file, which the guest blanks by discarding it. */
function createDisk(work, name, sectorSize) {
  fs.writeFileSync(join(work, name), '')
  fs.truncateSync(join(work, name), DISK_BYTES)
  return [
    ['-drive', `id=${name},file=${name},format=raw,if=none,cache=unsafe,discard=unmap,detect-zeroes=unmap`],
    ['-device', `virtio-blk-pci,drive=${name},logical_block_size=${sectorSize},physical_block_size=${sectorSize}`],
  ].flat()
}

function startQemu(work, timeout) {
  const options = [
    ['-accel', 'tcg', '-smp', '1', '-m', '1024'],
    // Without a source of randomness, sgdisk waits seconds for each GUID.
    ['-cpu', 'qemu64,+rdrand'],
    ['-nodefaults', '-nic', 'none', '-display', 'none', '-no-reboot'],
    ['-serial', 'file:console.log', '-serial', 'stdio'],
    ['-kernel', join(VM_DIRECTORY, 'vmlinuz'), '-initrd', 'initrd', '-append', KERNEL_ARGUMENTS.join(' ')],
    ...Object.entries(SECTOR_SIZES).map(([name, sectorSize]) => createDisk(work, name, sectorSize)),
  ]
  return spawn(program('qemu-system-x86_64'), options.flat(), { cwd: work, timeout, stdio: ['ignore', 'pipe', 2] })
}

/**
 * Runs jobs of `{ ignition, config, setup }` one after another in one VM, each on blank disks.
 * Yields `{ job, machine, reason }` as each ends, where `reason` says why Ignition failed.
 */
export async function* bootAll(jobs) {
  if (jobs.length === 0) return
  const work = fs.mkdtempSync(join(tmpdir(), 'disk-tests-'))
  let qemu
  const cleanUp = () => {
    qemu?.kill()
    fs.rmSync(work, { recursive: true })
  }
  process.once('exit', cleanUp)
  try {
    writeInitrd(work, jobs)
    qemu = startQemu(work, (jobs.length + 1) * MOST_MS_PER_JOB)
    const waiting = [...jobs]
    const image = []
    let lines = []
    for await (const line of createInterface({ input: qemu.stdout })) {
      if (line.startsWith('@image:')) {
        image.push(line.replace('@image:', 'root:'))
      } else if (line.startsWith('@done|')) {
        const job = waiting.shift()
        yield { job, ...readSurvey(lines, image, job) }
        lines = []
      } else {
        lines.push(line)
      }
    }
    if (waiting.length > 0) {
      const log = fs.readFileSync(join(work, 'console.log'), 'utf8')
      throw new Error(`the VM stopped with ${waiting.length} of ${jobs.length} jobs left:\n${log.slice(-2000)}`)
    }
  } finally {
    process.off('exit', cleanUp)
    cleanUp()
  }
}
