import { chmod, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { Command } from 'commander'
import { z } from 'zod'
import type { Spec } from '../../../schemas/spec.js'
import { sha256 } from '../../core/digest.js'
import { causeOf, UserError } from '../../core/errors.js'
import { finding, isError, type Finding } from '../../core/finding.js'
import { prettyJson } from '../../core/json.js'
import { specsIn } from '../../core/specs.js'
import { candidatesFor, type Renderer } from '../../render/renderer.js'
import { invalid, strictOption } from '../flags.js'
import { loadInputs, withInputOptions, type InputFlags } from '../inputs.js'
import { print, showFindingsOrStop } from '../output.js'

interface Flags extends InputFlags {
  specs: Spec[]
  out: string
  strict?: boolean
}

interface Exported {
  pool: string
  spec: Spec
  /** The version in the file, which for 2.3 and 2.4 is the oldest that can say the config. */
  version: Spec
  path: string
  bytes: Buffer
}

const INDEX = 'index.json'
const CHECKSUMS = 'SHA256SUMS'
const INDEX_FORMAT = 1
const earlierIndex = z.object({ files: z.array(z.object({ path: z.string().regex(/^\w[\w.-]*\/[\d.]+\.ign$/) })) })

function collect(renderer: Renderer, specs: Spec[]): { exported: Exported[]; findings: Finding[] } {
  const findings = renderer.inputFindings()
  const exported = [...renderer.poolNames].flatMap((pool) =>
    specs.flatMap((spec): Exported[] => {
      const answer = renderer.answer(pool, candidatesFor(spec))
      if (answer.ok)
        return [
          { pool, spec, version: answer.value.spec, path: `${pool}/${spec}.ign`, bytes: answer.value.body().bytes },
        ]
      if (answer.code === 'untranslatable')
        findings.push(
          finding('warning', 'untranslatable', `pool ${pool} is not written in spec ${spec}: ${answer.detail}`),
        )
      return []
    }),
  )
  if (exported.length === 0 && !findings.some(isError))
    findings.push(
      finding(
        'error',
        'missing-input',
        'no pool can be served in these specs',
        undefined,
        'Run check to see which can.',
      ),
    )
  return { exported, findings }
}

/** Configs hold secrets, so no other user may read them, not even for a moment. */
async function writePrivate(file: string, contents: Buffer | string): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  await rm(`${file}.new`, { force: true })
  await writeFile(`${file}.new`, contents, { mode: 0o600, flag: 'wx' })
  await rename(`${file}.new`, file)
}

async function write(out: string, exported: Exported[]): Promise<void> {
  const earlier = await readFile(join(out, INDEX), 'utf8')
    .then((text) => earlierIndex.parse(JSON.parse(text)).files)
    .catch(() => [])
  for (const { path, bytes } of exported) {
    await writePrivate(join(out, path), bytes)
    await chmod(dirname(join(out, path)), 0o700)
  }
  const files = exported.map(({ bytes, ...file }) => ({ ...file, size: bytes.length, sha256: sha256(bytes) }))
  // A node must not boot from what an earlier export left behind.
  for (const { path } of earlier)
    if (!files.some((file) => file.path === path)) await rm(join(out, path), { force: true })
  const index = prettyJson({ version: INDEX_FORMAT, files })
  await writePrivate(join(out, INDEX), index)
  await writePrivate(
    join(out, CHECKSUMS),
    [...files, { path: INDEX, sha256: sha256(index) }].map((file) => `${file.sha256}  ${file.path}\n`).join(''),
  )
}

async function exportPools(flags: Flags): Promise<void> {
  const { exported, findings } = collect((await loadInputs(flags)).renderer, flags.specs)
  showFindingsOrStop(findings, flags.strict)
  await write(flags.out, exported).catch((error: unknown) => {
    throw new UserError(`cannot write to ${flags.out}: ${causeOf(error)}`)
  })
  for (const path of [...exported.map((file) => file.path), INDEX, CHECKSUMS]) print(join(flags.out, path))
}

export const exportCommand = (): Command =>
  withInputOptions(new Command('export').description('write every pool as static files, for a disconnected site'))
    .requiredOption('--specs <range>', 'a semver range, such as "2.2 || >=3.2"', (text) =>
      specsIn(text).length > 0
        ? specsIn(text)
        : invalid('The range matches no spec. Join several with ||, as in "2.2 || 3.4".'),
    )
    .requiredOption('--out <dir>', 'where to write')
    .addOption(strictOption())
    .action(exportPools)
