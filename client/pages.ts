// A browser has six connections to DSH for all its pages, and each page of DSH keeps one. So only one page streams,
// and none does if that would take the last connection. Outside a secure context there are no locks to agree by.

const PAGE = 'swarm-page'
const STREAM = 'swarm-events'
const MOST_PAGES_WITH_STREAM = 4

async function isCrowded() {
  const { held = [] } = await navigator.locks.query()
  return held.filter(({ name }) => name === PAGE).length > MOST_PAGES_WITH_STREAM
}

/** Counts this page until the result is called, and ends the stream if this page is one too many. */
export function countPage() {
  const leaving = new AbortController()
  const left = new Promise((resolve) => leaving.signal.addEventListener('abort', resolve))
  navigator.locks
    ?.request(PAGE, { mode: 'shared' }, async () => {
      if (await isCrowded()) await navigator.locks.request(STREAM, { steal: true }, () => {})
      await left
    })
    .catch(() => {})
  return () => leaving.abort()
}

/** Resolves with the way to give the stream back, unless this page may not have it. */
export async function claimStream(onLost: () => void) {
  if (!navigator.locks) return () => {}
  if (await isCrowded().catch(() => true)) return undefined
  return new Promise<(() => void) | undefined>((resolve) => {
    const hold = (lock: Lock | null) => (lock ? new Promise<void>((release) => resolve(release)) : resolve(undefined))
    navigator.locks.request(STREAM, { ifAvailable: true }, hold).catch(() => {
      resolve(undefined)
      onLost()
    })
  })
}
