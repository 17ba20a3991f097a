// What the GUI benchmark reads off a page.

import type { Page } from 'playwright-core'

/** The time of the first painted frame after each rise in the number of ended tasks. */
export async function watchEndings(page: Page) {
  await page.evaluate(() => {
    const bar = document.querySelector('.swarm-bar')
    const painted: number[] = []
    Object.assign(window, { painted })
    const stamp = () => {
      const ended = Number(bar?.getAttribute('aria-valuenow'))
      // The card draws in an animation frame, so the first task after this one comes after the paint.
      const note = () => painted.push(...Array(Math.max(ended - painted.length, 0)).fill(Date.now()))
      scheduler.postTask(note, { priority: 'user-blocking' })
    }
    if (bar) new MutationObserver(stamp).observe(bar, { attributeFilter: ['aria-valuenow'] })
  })
  return (): Promise<number[]> => page.evaluate('painted')
}

/** The bytes that our stream has carried to this page. */
export async function countStreamBytes(page: Page) {
  const session = await page.context().newCDPSession(page)
  await session.send('Network.enable')
  const ours = new Set<string>()
  let bytes = 0
  session.on('Network.requestWillBeSent', (it) => it.request.url.includes('swarm-events') && ours.add(it.requestId))
  session.on('Network.eventSourceMessageReceived', (it) => {
    if (ours.has(it.requestId)) bytes += Buffer.byteLength(it.data)
  })
  return { bytes: () => bytes, streams: () => ours.size }
}

interface ProfileNode {
  id: number
  callFrame: { url: string; functionName: string }
  children?: number[]
}

/** A sample is taken each millisecond, and our first call may fall between two. */
const BEGINNING_MS = 3

const isOurs = (url: string) => /swarm-\w+-(views\.js|core\.wasm)|^wasm:/.test(url)

/**
 * Samples the main thread while `action` runs, and gives our longest task and the sum of all. A
 * stretch of script that our code begins counts whole, with React's work. In one that DSH begins, only our own code
 * counts.
 */
export async function ourTasks(page: Page, action: () => Promise<unknown>) {
  const session = await page.context().newCDPSession(page)
  await session.send('Profiler.enable')
  await session.send('Profiler.start')
  await action()
  const { profile } = await session.send('Profiler.stop')
  const nodes = new Map<number, ProfileNode>(profile.nodes.map((node) => [node.id, node]))
  const ours = new Set(profile.nodes.filter((node) => isOurs(node.callFrame.url)).map((node) => node.id))
  for (const id of ours) for (const child of nodes.get(id)?.children ?? []) ours.add(child)

  let [longest, total, whole, own, isOurTask] = [0, 0, 0, 0, false]
  profile.samples?.forEach((id, at) => {
    if (['(idle)', '(program)'].includes(nodes.get(id)?.callFrame.functionName ?? '')) {
      ;[whole, own, isOurTask] = [0, 0, false]
      return
    }
    const ms = (profile.timeDeltas?.[at] ?? 0) / 1000
    isOurTask ||= ours.has(id) && whole < BEGINNING_MS
    whole += ms
    own += ours.has(id) ? ms : 0
    total += isOurTask || ours.has(id) ? ms : 0
    longest = Math.max(longest, isOurTask ? whole : own)
  })
  return { longest, total }
}
