/** Runs a task again and again, with a pause between runs. Returns a function that stops it. */
export function every(pauseMs: number, task: () => unknown): () => void {
  let stopped = false
  const run = async (): Promise<void> => {
    await task()
    if (!stopped) timer.refresh()
  }
  const timer = setTimeout(() => void run(), pauseMs).unref()
  return () => {
    stopped = true
    clearTimeout(timer)
  }
}
