import { NO_OPTIONS } from '../../dist/src/ignition/context.js'
import { candidatesFor, Renderer } from '../../dist/src/render/renderer.js'
import { openDirectory } from '../../dist/src/sources/directory.js'
import { directory } from './files.js'

export async function rendererOf(path, { extras, ...options } = {}) {
  const source = await openDirectory(path, extras)
  source.close()
  return new Renderer(source, { ...NO_OPTIONS, ...options })
}

/** What a directory with these files serves for pool worker: `{ config, text, findings }`, or a failure. */
export async function served(files, spec = '3.5.0', options) {
  const renderer = await rendererOf(directory(files), options)
  const result = renderer.answer('worker', candidatesFor(spec))
  if (!result.ok) return result
  const answer = result.value
  return {
    config: answer.config,
    text: answer.body().bytes.toString(),
    findings: [...renderer.inputFindings(), ...renderer.translation('worker', [answer.spec]).value.findings],
  }
}
