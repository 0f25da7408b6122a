import type { Finding } from '../core/finding.js'
import { problemOf } from '../core/problem.js'
import type { Renderer } from '../render/renderer.js'
import type { Snapshot } from '../sources/snapshot.js'
import { factsOf, NO_INPUTS, type AuthoredMachineConfig, type InputFacts } from './input-facts.js'

/** Whether an error is about this file, or about a directory above it. */
const hides = ({ file: unreadable }: Finding, file: string | undefined): boolean =>
  unreadable !== undefined && file !== undefined && `${file}/`.startsWith(`${unreadable}/`)

/** Keeps what was last known of the inputs that can no longer be read, so that no pool or blocker vanishes. */
function withLastKnown(current: InputFacts, previous: InputFacts): InputFacts {
  const { pools, authored, unread } = current
  if (!pools || unread.length === 0) return current

  const poolNames = new Set(pools.map(({ name }) => name))
  const refusal = problemOf('invalid-input', unread)
  const lostPools = (previous.pools ?? [])
    .filter(({ name, file }) => !poolNames.has(name) && unread.some((error) => hides(error, file)))
    .map((pool) => ({ ...pool, config: undefined, refusal: () => refusal }))

  const authoredNames = new Set(authored.map(({ manifest }) => manifest.name))
  const isLost = ({ manifest: { name, place } }: AuthoredMachineConfig): boolean =>
    !authoredNames.has(name) && unread.some((error) => error.object === place.object || hides(error, place.file))

  return {
    ...current,
    pools: [...pools, ...lostPools].sort((a, b) => (a.name < b.name ? -1 : 1)),
    authored: [...authored, ...previous.authored.filter(isLost)],
  }
}

/** The facts of the newest snapshot that has been worked through. Snapshots are worked through one at a time. */
export class LatestInputs {
  facts = NO_INPUTS
  #snapshot: Snapshot | undefined
  #queue: Promise<unknown> = Promise.resolve()

  constructor(private readonly renderer: Renderer) {}

  get isCurrent(): boolean {
    return this.renderer.snapshot === this.#snapshot
  }

  /** Resolves once the facts are no older than the snapshot of this moment. */
  catchUp(): Promise<void> {
    const wanted = this.renderer.snapshot
    const done = this.#queue.then(async () => {
      if (this.#snapshot === wanted || this.isCurrent) return
      const rendering = await this.renderer.prepare()
      this.facts = withLastKnown(await factsOf(rendering), this.facts)
      this.#snapshot = rendering.snapshot
    })
    this.#queue = done.catch(() => undefined)
    return done
  }
}
