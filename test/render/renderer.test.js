import { renameSync } from 'node:fs'
import { basename, join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { stringify } from 'yaml'
import { MIB } from '../../dist/src/core/limits.js'
import { Renderer } from '../../dist/src/render/renderer.js'
import { openDirectory } from '../../dist/src/sources/follow.js'
import { directory, write } from '../helpers/files.js'
import { LUKS, machineConfig, pool, ROLE, textFile, textOf, withFiles } from '../helpers/manifests.js'
import { mergedWorker, rendererOf, snapshotOf } from '../helpers/rendering.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const motd = (role, text) => machineConfig(`50-${role}`, role, withFiles(textFile('/etc/motd', text)))

/** A renderer that follows a directory. `change` resolves when the snapshot has followed the edit. */
async function following(t, files) {
  const base = directory(files)
  const source = await openDirectory(base)
  t.teardown(() => source.close())
  const renders = []
  const renderer = new Renderer(source, undefined, (name, spec) => renders.push(`${name} ${spec}`))
  async function change(edit) {
    const before = source.snapshot()
    edit(base)
    await until(() => source.snapshot() !== before, 'another snapshot')
  }
  return { renderer, renders, change }
}

t.test('nothing is served before the inputs are loaded', async (t) => {
  const renderer = new Renderer({ snapshot: () => undefined })
  t.equal(renderer.answer('worker', ['3.2.0']).code, 'not-ready')
  t.equal(renderer.current.refusal('worker', '3.2.0').code, 'not-ready')
  t.strictSame((await renderer.prepare()).inputFindings(), [])
})

t.test('a change renders only the pools that it touches, and leaves earlier catalogs as they were', async (t) => {
  const { renderer, renders, change } = await following(t, {
    'pools.json': [pool('master'), pool('worker')],
    'master.json': motd('master', 'same'),
    'worker.json': motd('worker', 'first'),
  })
  const motds = () =>
    ['master', 'worker'].map((name) => textOf(renderer.answer(name, ['3.2.0']).value.config, '/etc/motd'))
  const earlier = await renderer.prepare()
  t.strictSame(renders, [], 'preparing renders nothing')
  t.strictSame([motds(), motds()].flat(), ['same', 'first', 'same', 'first'])

  await change((base) => write(join(base, 'worker.json'), motd('worker', 'second')))
  t.strictSame(motds(), ['same', 'second'])
  t.strictSame(renders, ['master 3.2.0', 'worker 3.2.0', 'worker 3.2.0'])
  t.equal(renderer.current.config('master').value, earlier.config('master').value)
  t.equal(earlier.file('worker', '/etc/motd').value.toString(), 'first')
})

t.test('refusals and warnings name the current file and line', async (t) => {
  const config = { ...LUKS, storage: { ...LUKS.storage, files: [textFile('/etc/a', 'x', { moed: 420 })] } }
  const text = stringify(machineConfig('50-luks', 'worker', config))
  const lineOf = (word) => text.split('\n').findIndex((line) => line.includes(word)) + 1
  const { renderer, renders, change } = await following(t, { 'pool.json': pool('worker'), 'a.yaml': text })
  function places() {
    const { current } = renderer
    const warning = current.inputFindings().find(({ code }) => code === 'ignored-field')
    const refusals = [renderer.answer('worker', ['3.1.0']), current.refusal('worker', '3.0.0')]
    t.ok(renderer.answer('worker', ['3.2.0']).ok)
    return [warning, ...refusals.flatMap(({ findings }) => findings)].map(({ file, line }) => [basename(file), line])
  }
  const expected = (file, shift) => ['moed:', 'luks:', 'luks:'].map((word) => [file, lineOf(word) + shift])

  t.strictSame(places(), expected('a.yaml', 0))
  await change((base) => write(join(base, 'a.yaml'), `# One.\n# Two.\n${text}`))
  t.strictSame(places(), expected('a.yaml', 2))
  await change((base) => renameSync(join(base, 'a.yaml'), join(base, 'b.yaml')))
  t.strictSame(places(), expected('b.yaml', 2))
  t.strictSame(renders, ['worker 3.2.0'], 'the bytes stayed the same, so they were made once')
})

t.test('the answers that are kept are bounded, and a dropped one comes back the same', async (t) => {
  const names = Array.from({ length: 20 }, (_, index) => `pool-${index}`)
  const machineConfigSelector = { matchLabels: { [ROLE]: 'worker' } }
  const pools = names.map((name) => pool(name, { machineConfigSelector }))
  const snapshot = await snapshotOf(directory({ 'all.json': [...pools, motd('worker', 'x'.repeat(MIB))] }))
  const renderer = new Renderer({ snapshot: () => snapshot })
  const answerOf = (name) => renderer.answer(name, ['3.2.0']).value
  const answers = names.map(answerOf)
  t.ok(answerOf(names.at(-1)) === answers.at(-1), 'the last is kept')
  t.ok(answerOf(names[0]) !== answers[0], 'the first was dropped')
  t.equal(answerOf(names[0]).body().etag, answers[0].body().etag)
})

t.test('each form of an answer has the same config and its own ETag', async (t) => {
  const renderer = await rendererOf(directory(mergedWorker(withFiles(textFile('/etc/a', 'é')))))
  const answer = renderer.answer('worker', ['3.2.0']).value
  const forms = [{}, { pretty: true }, { gzip: true }, { pretty: true, gzip: true }]
  const bodies = forms.map((form) => answer.body(form))
  const [compact, indented] = [JSON.stringify(answer.config), `${JSON.stringify(answer.config, undefined, 2)}\n`]
  t.strictSame(
    bodies.map(({ bytes }, index) => (forms[index].gzip ? gunzipSync(bytes) : bytes).toString()),
    [compact, indented, compact, indented],
  )
  t.equal(new Set(bodies.map(({ etag }) => etag)).size, forms.length)
  t.ok(
    forms.every((form, index) => answer.body(form) === bodies[index]),
    'each is made once',
  )
})
