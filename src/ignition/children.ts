import type { Resource } from '../../schemas/ignition-shared.js'
import { LIMITS } from '../core/limits.js'
import { isConfig2, type Config } from './config.js'
import type { TranslationContext } from './context.js'
import { isDataUrl } from './data-url.js'
import { inlineBytes, withBytes } from './inline.js'
import { join } from './merge.js'
import { originOf } from './origin.js'
import { readJsonConfig } from './read.js'

// Child configs: those that `ignition.config` merges, appends or puts in the parent's place.

const childrenOf = (config: Config): Resource[] =>
  (isConfig2(config) ? config.ignition.config?.append : config.ignition.config?.merge) ?? []

function withChildren<C extends Config>(config: C, children: Resource[], replace?: Resource): C {
  return {
    ...config,
    ignition: { ...config.ignition, config: { [isConfig2(config) ? 'append' : 'merge']: children, replace } },
  }
}

function readChild(reference: Resource, parent: Config, context: TranslationContext): Config | undefined {
  const place = originOf(reference, 'source')
  if (place.path.filter((key) => key === 'source').length > LIMITS.childDepth) {
    context.add(
      'error',
      'too-large',
      place,
      `inline configs are nested past the limit of ${LIMITS.childDepth}`,
      'Merge them into fewer configs.',
    )
    return undefined
  }
  const bytes = inlineBytes(reference, context)
  const child = bytes && readJsonConfig(bytes.toString(), place, context)
  if (!child || isConfig2(child) === isConfig2(parent)) return child
  context.invalid(
    place,
    'this inline config and its parent are of different major specs, so no Ignition reads both',
    'Translate the inline config first.',
  )
  return undefined
}

function namesIn({ storage = {}, systemd, passwd }: Config): string[] {
  const nodes = [...(storage.directories ?? []), ...(storage.files ?? []), ...(storage.links ?? [])]
  const named = [
    ...(systemd?.units ?? []),
    ...(passwd?.users ?? []),
    ...(passwd?.groups ?? []),
    ...(storage.raid ?? []),
  ]
  return [
    ...nodes.map(({ path }) => path),
    ...named.map(({ name }) => name),
    ...(storage.disks ?? []).map(({ device }) => device),
  ]
}

/** An inline config that must stay behind a remote one is exact only if the rules for joining do not matter to it. */
function refuseEntangled(parent: Config, references: Resource[], context: TranslationContext): void {
  const taken = new Set(namesIn(parent))
  for (const reference of references.filter(({ source }) => isDataUrl(source))) {
    const child = readChild(reference, parent, context)
    const names = child ? namesIn(joinInlineChildren(child, context)) : []
    if (
      parent.storage?.filesystems?.length ||
      child?.storage?.filesystems?.length ||
      names.some((name) => taken.has(name))
    ) {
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
export function joinInlineChildren(config: Config, context: TranslationContext): Config {
  const replace = config.ignition.config?.replace
  if (replace?.source) {
    // Ignition uses nothing else of a config that is replaced, but for the settings that fetch its replacement.
    return withChildren({ ignition: config.ignition }, [], replace)
  }
  let joined = config
  let waiting = childrenOf(config)
  for (let next = waiting[0]; next && isDataUrl(next.source); next = waiting[0]) {
    if (++context.joinedChildren > LIMITS.inlineChildren) {
      context.add(
        'error',
        'too-large',
        originOf(next),
        `there are more inline configs than the limit of ${LIMITS.inlineChildren}`,
        'Merge them into fewer configs.',
      )
      return withChildren(joined, [])
    }
    waiting = waiting.slice(1)
    const read = readChild(next, config, context)
    if (!read) continue
    const child = joinInlineChildren(read, context)
    const replacement = child.ignition.config?.replace
    waiting = [...(replacement ? [replacement] : childrenOf(child)), ...waiting]
    // A remote replacement still needs the child's certificate authorities and proxy.
    if (!isDataUrl(replacement?.source)) joined = join(joined, child)
    context.changed(originOf(next), 'joined this inline config into its parent')
  }
  refuseEntangled(joined, waiting, context)
  return withChildren(joined, waiting)
}

export function noteRemoteChildren(config: Config, context: TranslationContext): void {
  for (const reference of [...childrenOf(config), config.ignition.config?.replace]) {
    if (!reference?.source || isDataUrl(reference.source)) continue
    context.dependsOnImage(
      originOf(reference),
      'a remote config is not translated; this is right when its server answers in the spec that the client asks for',
    )
  }
}

/** Rewrites each inline child where it stands. */
export function mapInlineChildren<C extends Config>(
  config: C,
  rewrite: (child: Config) => Config | undefined,
  context: TranslationContext,
): C {
  const visit = (reference: Resource): Resource => {
    const child = isDataUrl(reference.source) ? readChild(reference, config, context) : undefined
    const rewritten = child && rewrite(child)
    return rewritten ? withBytes(reference, Buffer.from(JSON.stringify(rewritten))) : reference
  }
  const replace = config.ignition.config?.replace
  return withChildren(config, childrenOf(config).map(visit), replace && visit(replace))
}
