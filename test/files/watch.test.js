import { appendFileSync, closeSync, linkSync, mkdirSync, openSync } from 'node:fs'
import { renameSync, rmSync, symlinkSync, writeFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { listDirectory } from '../../dist/src/files/listing.js'
import { Debounce, FileSet } from '../../dist/src/files/watch.js'
import { directory, write } from '../helpers/files.js'
import t from '../helpers/tap.js'
import { FILE_TIMING, setTiming, SHIPPED_FILE_TIMING } from '../helpers/timings.js'
import { sleep, until } from '../helpers/wait.js'

const QUICK = { tickMs: 5, shortestPollMs: 10, debounceMs: 150, longDebounceMs: 500, staleAfterMs: 700 }
setTiming(t, FILE_TIMING, QUICK)

const NAMES = ['a.yaml', 'b.yaml', 'deep/c.yaml']
const commit = (text) => Object.fromEntries(NAMES.map((name) => [name, text]))

/** Follows a directory. `states` has the texts of each state that was taken over, and `beforeScan` can be set. */
async function follow(t, root, change = (listing) => listing) {
  const followed = { states: [], loads: 0, scans: 0 }
  const list = async () => {
    followed.scans++
    followed.beforeScan?.()
    followed.listing = await listDirectory(root, { wants: (name) => name.endsWith('.yaml') })
    return change(followed.listing)
  }
  const load = (contents) => {
    followed.loads++
    return contents.value?.toString() ?? 'broken'
  }
  const onChange = (files) => followed.states.push([...files.values()].join())
  followed.set = await FileSet.open(list, load, onChange)
  followed.until = (state) => until(() => followed.states.at(-1) === state, state)
  t.teardown(() => followed.set.close())
  return followed
}

await t.test('how long changes are debounced', async (t) => {
  setTiming(t, FILE_TIMING, SHIPPED_FILE_TIMING)
  const entries = (sizes) => new Map(Object.entries(sizes).map(([path, size]) => [path, { size }]))
  for (const [what, waitMs, ...steps] of [
    ['an edit', 500, { a: 2, b: 1 }],
    ['one file, edited twice', 500, { a: 2, b: 1 }, { a: 3, b: 1 }],
    ['a swapped link changes all at once', 500, { a: 2, b: 2, c: 1 }],
    ['a file that was emptied and filled', 500, { a: 0, b: 1 }, { a: 2, b: 1 }],
    ['a file that was emptied', 2000, { a: 0, b: 1 }],
    ['a removal', 2000, { a: 1 }],
    ['a removal, even if it is undone', 2000, { a: 1 }, { a: 1, b: 1 }],
    ['one file after another', 2000, { a: 2, b: 1 }, { a: 2, b: 2 }],
  ]) {
    const debounce = new Debounce()
    let before = { a: 1, b: 1 }
    for (const after of steps) {
      const changed = ['a', 'b', 'c'].filter((path) => before[path] !== after[path])
      debounce.note(changed, entries(before), entries(after), 10_000)
      before = after
    }
    t.equal(debounce.endsAt - 10_000, waitMs, what)
  }
})

await t.test('no state is taken over while a writer is at work', async (t) => {
  const remove = (name) => (root) => rmSync(join(root, name))
  const put = (name, text) => (root) => write(join(root, name), text)
  const checkout = (text) => NAMES.map((name) => put(name, text))
  const writers = {
    'a file is gone for a moment': [remove('a.yaml'), () => undefined, ...checkout('2')],
    'rm *, then a slow copy': [...NAMES.map(remove), ...checkout('2')],
    'two checkouts': [...checkout('x'), ...checkout('2')],
  }
  setTiming(t, FILE_TIMING, { longDebounceMs: Infinity })
  for (const [what, steps] of Object.entries(writers)) {
    const root = directory(commit('1'))
    const followed = await follow(t, root)
    // One step for each scan, and no end to the long debounce before the last, however busy the machine is.
    followed.beforeScan = () => {
      steps.shift()?.(root)
      FILE_TIMING.longDebounceMs = steps.length > 0 ? Infinity : QUICK.debounceMs
    }
    await followed.until('2,2,2')
    t.strictSame(followed.states, ['2,2,2'], what)
    followed.set.close()
  }
})

// The other cases spend their time waiting for changes to stop.
t.jobs = 16

t.test('only a file whose contents changed is loaded again', async (t) => {
  const root = directory(commit('1'))
  const followed = await follow(t, root)
  write(join(root, 'a.yaml'), '2')
  write(join(root, 'b.yaml'), '1')
  await followed.until('2,1,1')
  t.strictSame([followed.states, followed.loads], [['2,1,1'], 4])
})

t.test('a removal counts only after the long debounce', async (t) => {
  const root = directory(commit('1'))
  const followed = await follow(t, root)
  const removedAt = performance.now()
  followed.beforeScan = () => rmSync(join(root, 'b.yaml'), { force: true })
  await followed.until('1,1')
  t.ok(performance.now() - removedAt > 2 * QUICK.debounceMs)
})

t.test('files that keep changing are stale, until they stop', async (t) => {
  const root = directory(commit('1'))
  const followed = await follow(t, root)
  followed.beforeScan = () => appendFileSync(join(root, 'b.yaml'), 'x')
  const { cause } = await until(() => followed.set.outage)
  t.strictSame([cause, followed.states], [`the files keep changing, most recently ${root}/b.yaml`, []])
  followed.beforeScan = undefined
  write(join(root, 'b.yaml'), '2')
  await followed.until('1,2,1')
  t.equal(followed.set.outage, undefined)
})

t.test('a file is not loaded while its writer has it open, under whatever name', async (t) => {
  const root = directory(commit('1'))
  const followed = await follow(t, root)
  linkSync(join(root, 'b.yaml'), join(root, 'other-name'))
  const [writer, reader] = [openSync(join(root, 'other-name'), 'w'), openSync(join(root, 'b.yaml'), 'r')]
  t.teardown(() => closeSync(reader))
  writeSync(writer, 'half')
  write(join(root, 'a.yaml'), '2')
  await until(() => followed.set.outage?.cause === `a process has ${root}/b.yaml open for writing`)
  t.strictSame(followed.states, [], 'nor is any other change')

  writeSync(writer, ' and whole')
  closeSync(writer)
  await followed.until('2,half and whole,1')
  t.strictSame([followed.states.length, followed.set.outage], [1, undefined])
})

t.test('a file that is being written at the start is broken until it is closed', async (t) => {
  const root = directory(commit('1'))
  const writer = openSync(join(root, 'a.yaml'), 'w')
  writeSync(writer, 'whole')
  const followed = await follow(t, root)
  await until(() => followed.set.outage)
  t.strictSame([...followed.set.files.values()], ['broken', '1', '1'])
  closeSync(writer)
  await followed.until('whole,1,1')
})

t.test('a directory that disappears is broken, not empty', async (t) => {
  const root = directory(commit('1'))
  const followed = await follow(t, root)
  renameSync(root, `${root}.away`)
  await followed.until('broken')
  renameSync(`${root}.away`, root)
  await followed.until('1,1,1')
  t.strictSame(followed.states, ['broken', '1,1,1'])
})

t.test('a tree that is polled rarely is followed by its events, across a swapped link', async (t) => {
  const [first, second, parent] = [directory(commit('1')), directory(commit('2')), directory()]
  const current = join(parent, 'current')
  symlinkSync(first, current)
  // This many paths put the next poll beyond the patience of `until`.
  const seeminglyHuge = (listing) => ({
    ...listing,
    directories: Object.assign([...listing.directories], { length: 1e6 }),
  })
  const followed = await follow(t, current, seeminglyHuge)
  await until(() => followed.scans > 2)

  writeFileSync(join(first, 'deep/c.yaml'), 'x')
  await followed.until('1,1,x')
  symlinkSync(second, join(parent, 'next'))
  renameSync(join(parent, 'next'), current)
  await followed.until('2,2,2')
  writeFileSync(join(second, 'deep/c.yaml'), 'y')
  await followed.until('2,2,y')

  mkdirSync(join(second, 'empty'))
  await until(() => followed.listing.directories.join().includes('empty'))
  // The watch begins a moment after the listing, and only a poll would find what was written in between.
  await until(
    () => followed.listing.files.join().includes('d.yaml') || writeFileSync(join(second, 'empty/d.yaml'), 'z'),
  )
  await followed.until('2,2,y,z')
})

t.test('on request, a file is read again although it looks unchanged', async (t) => {
  // Its contents change, but not its size or times.
  const set = await FileSet.of(['/proc/uptime'])
  t.teardown(() => set.close())
  const { files } = set
  await sleep(50)
  set.reread()
  await until(() => set.files !== files)
  t.notSame(set.files, files)
})

t.test('a set that is closed does no more work', async (t) => {
  const root = directory(commit('1'))
  const followed = await follow(t, root)
  followed.set.close()
  write(join(root, 'a.yaml'), '2')
  await sleep(2 * QUICK.debounceMs)
  t.strictSame([followed.states, followed.scans], [[], 2])
})
