interface Closable {
  close: () => unknown
}

/** Remembers what was opened, so that all of it is closed at the end, or when the start fails half way. */
export class Cleanup {
  readonly #opened: Closable[] = []

  add<T extends Closable>(part: T): T {
    this.#opened.push(part)
    return part
  }

  /** Closes the parts, the last one first. */
  async run(): Promise<void> {
    for (const part of this.#opened.splice(0).reverse()) await part.close()
  }
}
