/** Returns a function that starts the task. Calls that come while it runs lead to one more run after it. */
export function serially(task: () => Promise<void>): () => void {
  let isWanted = false
  let isRunning = false
  async function runWhileWanted(): Promise<void> {
    isRunning = true
    try {
      while (isWanted) {
        isWanted = false
        await task()
      }
    } finally {
      isRunning = false
    }
  }
  return () => {
    isWanted = true
    if (!isRunning) void runWhileWanted()
  }
}
