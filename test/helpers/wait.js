import { setTimeout as sleep } from 'node:timers/promises'

export { sleep }

/** Polls until `probe` gives something truthy, and returns that. The limit only ends a test that would hang. */
export async function until(probe, what = probe.toString(), limitMs = 60_000) {
  const deadline = Date.now() + limitMs
  let failure
  while (Date.now() < deadline) {
    try {
      const value = await probe()
      if (value) return value
    } catch (error) {
      failure = error
    }
    await sleep(20)
  }
  throw new Error(`gave up waiting for ${what}`, { cause: failure })
}
