import { setTimeout as sleep } from 'node:timers/promises'

/** Resolves with the first truthy value of `condition`. */
export async function until<T>(condition: () => T | Promise<T>, timeoutMs = 60_000): Promise<NonNullable<T>> {
  const deadline = performance.now() + timeoutMs
  for (;;) {
    const value = await condition()
    if (value) return value
    if (performance.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${condition}`)
    await sleep(20)
  }
}
