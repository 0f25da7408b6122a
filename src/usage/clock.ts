/** A smaller step cannot make a spec look quiet, and is an ordinary correction. */
const SMALLEST_STEP_MS = 60_000
/** A clock that keeps its time this long after a step is believed. */
const SETTLING_MS = 60_000
/** The hosts that share a record may disagree by this much. */
export const LARGEST_SKEW_MS = 300_000

const origin = (): number => Date.now() - performance.now()

/** Notices steps of the wall clock, by comparing it with the monotonic one. */
export class ClockWatch {
  #origin = origin()
  #steppedAt: number | undefined

  /** How far the wall clock has stepped ahead, or 0 if it has not stepped. */
  get stepMs(): number {
    const step = origin() - this.#origin
    return Math.abs(step) < SMALLEST_STEP_MS ? 0 : step
  }

  /** The time to give a request. During a step it is the later reading, since use must never look older than it is. */
  get latest(): number {
    return Date.now() + Math.max(0, -this.stepMs)
  }

  /** During a step, the reading that is in the past whichever of the two is right. */
  get earliest(): number {
    return Date.now() - Math.max(0, this.stepMs)
  }

  /** Call it regularly. A step is `unsettled` until it has been undone, or has lasted long enough to be believed. */
  check(): 'steady' | 'unsettled' | 'settled' {
    if (this.stepMs === 0) {
      this.accept()
      return 'steady'
    }
    this.#steppedAt ??= performance.now()
    return performance.now() - this.#steppedAt < SETTLING_MS ? 'unsettled' : 'settled'
  }

  /** Takes the wall clock as right from here on. */
  accept(): void {
    this.#origin = origin()
    this.#steppedAt = undefined
  }
}
