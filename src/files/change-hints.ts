import { watch, type FSWatcher } from 'node:fs'
import { extname } from 'node:path'
import type { Listing } from './listing.js'
import { examine } from './scan.js'

/**
 * Cheap signs that a scan is worth its cost. They only make a change known sooner: some filesystems, such as network
 * mounts, report nothing, and the kernel limits the number of watches.
 */
export class ChangeHints {
  #watchers: FSWatcher[] = []
  #root: string | undefined
  #rootStamp: string | undefined
  #isHinted = false

  /** Watches the directories of this listing in place of the earlier ones, which may have been replaced. */
  follow({ files, directories, root }: Listing): void {
    const endings = new Set(files.map((file) => extname(file)))
    const onEvent = (event: string, name: string | null): void => {
      // A log that grows beside the manifests is of no interest.
      if (event === 'rename' || name === null || endings.has(extname(name))) this.#isHinted = true
    }
    const earlier = this.#watchers
    this.#watchers = directories.flatMap((directory) => tryToWatch(directory, onEvent))
    this.#root = root
    for (const watcher of earlier) watcher.close()
  }

  /** Whether there was a sign since the last call. No watch sees a swapped link above the root, but its stamp does. */
  async take(): Promise<boolean> {
    const rootStamp = this.#root === undefined ? undefined : (await examine(this.#root)).stamp
    const isHinted = this.#isHinted || rootStamp !== this.#rootStamp
    this.#isHinted = false
    this.#rootStamp = rootStamp
    return isHinted
  }

  close(): void {
    for (const watcher of this.#watchers.splice(0)) watcher.close()
  }
}

function tryToWatch(directory: string, onEvent: (event: string, name: string | null) => void): FSWatcher[] {
  try {
    const watcher = watch(directory, { persistent: false }, onEvent)
    return [watcher.on('error', () => watcher.close())]
  } catch {
    return []
  }
}
