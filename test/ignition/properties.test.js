import { isDeepStrictEqual } from 'node:util'
import { gunzipSync } from 'node:zlib'
import fc from 'fast-check'
import { plain } from '../../dist/src/ignition/config.js'
import { NO_OPTIONS } from '../../dist/src/ignition/context.js'
import { dataUrlProblem, decodeDataUrl, encodeDataUrl } from '../../dist/src/ignition/inline.js'
import { parse, READABLE_SPECS, SPECS, translate } from '../../dist/src/ignition/index.js'
import { merge3, mergeAll3 } from '../../dist/src/ignition/merge.js'
import { toMachineConfig } from '../../dist/src/machineconfig/objects.js'
import { readMachineConfig } from '../../dist/src/machineconfig/read.js'
import { refusalsOf, translateModel } from '../../dist/src/machineconfig/translate.js'
import { machineConfig } from '../helpers/manifests.js'
import t from '../helpers/tap.js'
import { configs } from './generate.js'

const SPECS_2 = READABLE_SPECS.filter((spec) => spec.startsWith('2.'))
const SPECS_3 = SPECS.filter((spec) => spec.startsWith('3.'))
const holds = (t, numRuns, property) => t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns }))
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b)

/** What a spec 3 config asks of a machine, with every default spelled out. */
function machineOf({ ignition, storage = {}, systemd = {}, passwd = {} }) {
  const bytesOf = ({ source, compression }) =>
    (compression ? gunzipSync(decodeDataUrl(source)) : decodeDataUrl(source || 'data:,')).toString('hex')
  const ownerOf = (owner) => (owner?.id === -1 ? undefined : (owner?.id ?? (owner?.name || undefined)))
  const modeOf = (mode) => mode & (ignition.version === '3.6.0' ? 0o7777 : 0o777)
  const machine = new Map()
  const put = ({ path, overwrite, user, group }, ...rest) =>
    machine.set(path, [Boolean(overwrite), ownerOf(user), ownerOf(group), ...rest])
  for (const entry of storage.directories ?? []) put(entry, 'directory', modeOf(entry.mode ?? 0o755))
  for (const entry of storage.files ?? []) {
    put(
      entry,
      'file',
      modeOf(entry.mode ?? 0o644),
      entry.contents?.source === undefined,
      [entry.contents ?? {}, ...(entry.append ?? [])].map(bytesOf).join(''),
    )
  }
  // The owner of a link depends on its target, which test/e2e/translation.test.js shows.
  for (const { path, overwrite, target, hard } of storage.links ?? [])
    put({ path, overwrite }, Boolean(hard), hard ? target.replace(/^(\.\.\/|(?!\/))/, '/') : target)
  for (const { name, contents, enabled, mask, dropins = [] } of systemd.units ?? []) {
    machine.set(name, [contents || '', enabled, Boolean(mask)])
    for (const dropin of dropins.filter((given) => given.contents !== undefined)) {
      put(
        { path: `/etc/systemd/system/${name}.d/${dropin.name}`, overwrite: true },
        'file',
        0o644,
        false,
        Buffer.from(dropin.contents).toString('hex'),
      )
    }
  }
  const given = (account) =>
    Object.entries(account)
      .filter(([key, value]) => value !== '' || key === 'passwordHash')
      .toSorted(([a], [b]) => a.localeCompare(b))
  const groups = passwd.groups?.map((group) => given({ ...group, passwordHash: group.passwordHash || '*' }))
  return [[...machine].toSorted(([a], [b]) => a.localeCompare(b)), passwd.users?.map(given), groups]
}

t.test('output is valid for its spec, and a refusal names a field', async (t) => {
  let translated = 0
  holds(
    t,
    1500,
    fc.property(fc.oneof(configs(SPECS_2), configs(SPECS_3)), fc.constantFrom(...SPECS), (config, to) => {
      const result = translate(config, to)
      if (!result.ok) return result.findings.some(({ severity, path }) => severity === 'error' && path)
      translated++
      const again = translate(result.config, to)
      return (
        again.ok &&
        result.config.ignition.version === to &&
        !again.findings.some(({ code }) => code === 'ignored-field')
      )
    }),
  )
  t.ok(translated > 300, 'enough of the generated configs are valid')
})

t.test('down and then up gives the same machine', async (t) => {
  const valid = configs(SPECS_3, 0)
    .map((config) => parse(config).config)
    .filter(Boolean)
  let compared = 0
  holds(
    t,
    500,
    fc.property(valid, fc.constantFrom('2.2.0', '2.3.0', '2.4.0'), (config, spec2) => {
      const down = translate(config, spec2)
      const up = down.ok && translate(down.config, config.ignition.version)
      // Spec 3 fails at boot on an entry below a file or on a hard link to nothing, so such a config may not return.
      const entries = Object.values(config.storage ?? {}).flat()
      const isBroken = (config.storage?.files ?? []).some((file) =>
        entries.some(({ path }) => path.startsWith(`${file.path}/`)),
      )
      if (!down.ok || isBroken || (!up.ok && entries.some(({ hard }) => hard))) return true
      compared++
      return up.ok && same(machineOf(up.config), machineOf(config))
    }),
  )
  t.ok(compared > 300, 'enough of them make the trip')
})

const validModels = (versions) =>
  configs(versions, 0)
    .map((config) => toMachineConfig(machineConfig('a', 'worker', config), { path: [] }).value)
    .map((manifest) => readMachineConfig(manifest, NO_OPTIONS).model)
    .filter(Boolean)
const anyModel = fc.oneof(validModels(SPECS_2), validModels(SPECS_3))

t.test('a model without its origins gives the same output', async (t) => {
  holds(
    t,
    300,
    fc.property(anyModel, fc.constantFrom(...SPECS), (model, to) => {
      const outputOf = (given) => translateModel(given, to, NO_OPTIONS).value?.config
      return same(outputOf(structuredClone(model)), outputOf(model))
    }),
  )
})

t.test('the quick answer to which specs can express a model is that of translating it', async (t) => {
  const answers = new Set()
  holds(
    t,
    200,
    fc.property(anyModel, fc.shuffledSubarray([...SPECS], { minLength: SPECS.length }), (model, specs) => {
      const refusals = refusalsOf(model, NO_OPTIONS)
      const translates = (spec) => translateModel(model, spec, NO_OPTIONS).ok
      answers.add(SPECS.map(translates).join())
      return specs.every((spec) => translates(spec) === (refusals(spec).length === 0))
    }),
  )
  t.ok(answers.size > 2, 'the models differ in which specs can express them')
})

t.test('merging many models at once is merging them in turn', async (t) => {
  holds(
    t,
    200,
    fc.property(fc.array(validModels(SPECS_3), { minLength: 3, maxLength: 4 }), (models) =>
      isDeepStrictEqual(plain(mergeAll3(models)), plain(models.reduce((parent, child) => merge3(parent, child)))),
    ),
  )
})

t.test('data URLs', async (t) => {
  const piece = fc.oneof(
    fc.constantFrom('data:', ',', ';base64', ';a=', '"', '\\', 'text/plain', '%', '%4', '%FF', '=', 'YQ'),
    fc.string({ unit: 'binary', maxLength: 3 }),
  )
  const text = fc.oneof(
    fc.array(piece).map((pieces) => pieces.join('')),
    fc.uint8Array().map((bytes) => Buffer.from(bytes).toString('latin1')),
  )
  holds(
    t,
    3000,
    fc.property(
      fc.constantFrom('', 'data:', 'data:,', 'data:;base64,'),
      text,
      (start, rest) => (decodeDataUrl(start + rest) === undefined) === (dataUrlProblem(start + rest) !== undefined),
    ),
  )
  const bytes = fc.oneof(fc.uint8Array(), fc.string({ unit: 'binary' })).map((given) => Buffer.from(given))
  holds(
    t,
    1000,
    fc.property(bytes, (given) => decodeDataUrl(encodeDataUrl(given)).equals(given)),
  )
})

t.test('any JSON in any section gives findings, not an exception', async (t) => {
  const section = fc.constantFrom(
    'storage.files',
    'storage.disks',
    'storage.luks',
    'storage.filesystems',
    'systemd.units',
    'passwd.users',
    'ignition.config',
  )
  const key = fc.constantFrom(
    'path',
    'name',
    'contents',
    'mode',
    'partitions',
    'append',
    'merge',
    'replace',
    'mount',
    'create',
    'clevis',
    '__proto__',
  )
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.dictionary(key, fc.jsonValue({ maxDepth: 2 })))
  holds(
    t,
    1500,
    fc.property(
      fc.constantFrom(...READABLE_SPECS),
      section,
      fc.oneof(value, fc.array(value)),
      fc.constantFrom(...SPECS),
      (version, path, given, to) => {
        const [outer, inner] = path.split('.')
        const config = { ignition: { version } }
        config[outer] = { ...config[outer], [inner]: given }
        return translate(config, to).findings.every(({ message, remedy }) => message && remedy)
      },
    ),
  )
})
