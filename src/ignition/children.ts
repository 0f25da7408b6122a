import type { Resource } from '../../schemas/ignition-shared.js'
import type { Place } from '../core/finding.js'
import { LIMITS } from '../core/limits.js'
import { entriesOf, isConfig2, type Config } from './config.js'
import type { TranslationContext } from './context.js'
import { inlineBytes, isDataUrl, withBytes } from './inline.js'
import { append2, merge3 } from './merge.js'
import { modelOf, stepsOf, type Model, type Steps } from './model.js'
import { originOf } from './origin.js'
import { readJsonConfig } from './read.js'

/** How one major spec holds and joins child configs. `Form` is what the translator makes of its configs. */
export interface Major<Form extends Model | Steps> {
  /** Undefined for a config of the other major. */
  normalize: (config: Config) => Form | undefined
  childrenOf: (config: Form) => Resource[]
  withChildren: (config: Form, children: Resource[], replace?: Resource) => Form
  join: (parent: Form, child: Form) => Form
}

export const SPEC_2: Major<Steps> = {
  normalize: (config) => (isConfig2(config) ? stepsOf(config) : undefined),
  childrenOf: ({ ignition }) => ignition.config?.append ?? [],
  withChildren: (steps, append, replace) => ({
    ...steps,
    ignition: { ...steps.ignition, config: { append, replace } },
  }),
  join: append2,
}

export const SPEC_3: Major<Model> = {
  normalize: (config) => (isConfig2(config) ? undefined : modelOf(config)),
  childrenOf: ({ ignition }) => ignition.config?.merge ?? [],
  withChildren: (model, merge, replace) => ({ ...model, ignition: { ...model.ignition, config: { merge, replace } } }),
  join: merge3,
}

// Child configs: those that `ignition.config` merges, appends or puts in the parent's place.

type Form = Model | Steps

function tooManyChildren(place: Place, message: string, context: TranslationContext): undefined {
  context.add('error', 'too-large', place, message, 'Merge them into fewer configs.')
  return undefined
}

function readChild<F extends Form>(reference: Resource, major: Major<F>, context: TranslationContext): F | undefined {
  const place = originOf(reference, 'source')
  const bytes = inlineBytes(reference, context)
  const config = bytes && readJsonConfig(bytes.toString(), place, context)
  const child = config && major.normalize(config)
  if (config && !child) {
    context.invalid(
      place,
      'this inline config and its parent are of different major specs, so no Ignition reads both',
      'Translate the inline config first.',
    )
  }
  return child
}

/** Reads an inline child and works on it, one level deeper. The result is undefined if the child has an error. */
function withinChild<F extends Form, Outcome>(
  reference: Resource,
  major: Major<F>,
  context: TranslationContext,
  work: (child: F) => Outcome,
): Outcome | undefined {
  if (context.childDepth >= LIMITS.childDepth) {
    const message = `inline configs are nested past the limit of ${LIMITS.childDepth}`
    return tooManyChildren(originOf(reference, 'source'), message, context)
  }
  context.childDepth++
  const child = readChild(reference, major, context)
  const outcome = child && work(child)
  context.childDepth--
  return outcome
}

/** What the majors would join differently if two configs both had it. */
function namesIn({ storage, systemd, passwd }: Form): string[] {
  const named = [systemd?.units, passwd?.users, passwd?.groups, storage?.raid].flatMap<{ name: string }>(
    (list) => list ?? [],
  )
  return [
    ...entriesOf<{ path: string }, { path: string }, { path: string }>(storage).map(({ path }) => path),
    ...named.map(({ name }) => name),
    ...(storage?.disks ?? []).map(({ device }) => device),
  ]
}

const hasFilesystems = (config: Form): boolean => Boolean(config.storage?.filesystems?.length)

function joinedChild<F extends Form>(reference: Resource, major: Major<F>, context: TranslationContext): F | undefined {
  return withinChild(reference, major, context, (child) => joinInlineChildren(child, major, context))
}

/** An inline config that must stay behind a remote one is exact only if the rules for joining do not matter to it. */
function refuseDependentChildren<F extends Form>(parent: F, major: Major<F>, context: TranslationContext): void {
  const inline = major.childrenOf(parent).filter(({ source }) => isDataUrl(source))
  const taken = new Set(inline.length > 0 ? namesIn(parent) : [])
  for (const reference of inline) {
    const child = joinedChild(reference, major, context)
    if (!child) continue
    const names = namesIn(child)
    if (hasFilesystems(parent) || hasFilesystems(child) || names.some((name) => taken.has(name))) {
      context.refuse(
        originOf(reference),
        'this inline config follows a remote one and builds on its parent, and the two majors join configs differently',
        'List it before the remote config.',
      )
    }
    for (const name of names) taken.add(name)
  }
}

/** The majors join configs differently, so inline children are joined by the source's rules before crossing over. */
export function joinInlineChildren<F extends Form>(config: F, major: Major<F>, context: TranslationContext): F {
  const replace = config.ignition.config?.replace
  // Ignition uses nothing else of a config that is replaced, but for the settings that fetch its replacement.
  if (replace?.source) return major.withChildren({ ignition: config.ignition } as F, [], replace)

  let joined = config
  let waiting = major.childrenOf(config)
  for (let next = waiting[0]; next && isDataUrl(next.source); next = waiting[0]) {
    if (++context.joinedChildren > LIMITS.inlineChildren) {
      const message = `there are more inline configs than the limit of ${LIMITS.inlineChildren}`
      tooManyChildren(originOf(next), message, context)
      return major.withChildren(joined, [])
    }
    waiting = waiting.slice(1)
    const child = joinedChild(next, major, context)
    if (!child) continue
    const replacement = child.ignition.config?.replace
    waiting = [...(replacement ? [replacement] : major.childrenOf(child)), ...waiting]
    // A remote replacement still needs the child's certificate authorities and proxy.
    if (!isDataUrl(replacement?.source)) joined = major.join(joined, child)
    context.changed(originOf(next), 'joined this inline config into its parent')
  }
  const result = major.withChildren(joined, waiting)
  refuseDependentChildren(result, major, context)
  return result
}

export function noteRemoteChildren<F extends Form>(config: F, major: Major<F>, context: TranslationContext): void {
  for (const reference of [...major.childrenOf(config), config.ignition.config?.replace]) {
    if (!reference?.source || isDataUrl(reference.source)) continue
    // The URL is no subject of the note, since it may hold a token.
    context.dependsOnImage(
      originOf(reference),
      'a remote config is not translated; this is right when its server answers in the spec that the client asks for',
    )
  }
}

/** Rewrites each inline child where it stands. */
export function mapInlineChildren<F extends Form>(
  config: F,
  major: Major<F>,
  context: TranslationContext,
  rewrite: (child: F) => Config | undefined,
): F {
  const visit = (reference: Resource): Resource => {
    const rewritten = isDataUrl(reference.source) ? withinChild(reference, major, context, rewrite) : undefined
    return rewritten ? withBytes(reference, Buffer.from(JSON.stringify(rewritten))) : reference
  }
  const replace = config.ignition.config?.replace
  return major.withChildren(config, major.childrenOf(config).map(visit), replace && visit(replace))
}
