// Lends the core's `Viewer` what it needs of the page, and tells React when to draw. One store per session.

import { useEffect, useState, useSyncExternalStore } from 'react'
import { type Reply, Viewer } from '../generated/core.js'
import type { ControlRequest, EditsRequest, Listed, SavedJob } from '../pkg-js/web/protocol.ts'
import { claimStream } from './pages.ts'
import { describe, linesOf, request, urlOf } from './request.ts'

/** How often a page asks whether its closed runs have changed. */
const RESTING_POLL_MS = 1500
/** The page rests after a draw that takes longer than this, for a multiple of the excess. */
const [QUICK_DRAW_MS, REST_PER_DRAW, LONGEST_REST_MS] = [10, 10, 500]

const stores = new Map<string, Store>()
let base = ''
let panic: string | undefined

export class Store {
  readonly viewer: Viewer
  readonly #session: string
  readonly #listeners = new Set<() => void>()
  #isDue = false
  #restsUntil = 0
  readonly #timer = setInterval(() => this.#checkResting(), RESTING_POLL_MS)
  #stamp = ''
  #isChecking = false
  version = 0
  /** The run whose control did not reach DSH, until DSH answers again. */
  unsent: string | undefined

  constructor(session: string) {
    this.#session = session
    const keyed = (route: string, keys: string[]) => this.url(route, ...keys.map((key) => ['key', key]))
    this.viewer = new Viewer({
      streamUrl: (keys) => keyed('events', keys),
      snapshot: (keys) => {
        const frames = linesOf(keyed('snapshot', keys))
        return {
          read: () =>
            frames.next().then(
              ({ value }) => value,
              (error) => Promise.reject(describe(error)),
            ),
        }
      },
      claimStream: () => claimStream(() => this.#dropStream()),
      changed: this.changed,
      now: () => performance.now(),
    })
    this.refresh()
  }

  /** All that changes between two frames is drawn once. A run that is slow to draw is drawn less often. */
  readonly changed = () => {
    if (this.#isDue) return
    this.#isDue = true
    const rest = this.#restsUntil - performance.now()
    if (rest > 0) setTimeout(() => requestAnimationFrame(this.#draw), rest)
    else requestAnimationFrame(this.#draw)
  }

  readonly #draw = () => {
    const began = performance.now()
    this.#isDue = false
    this.version += 1
    for (const listener of this.#listeners) listener()
    // React draws in a microtask that the listeners have queued.
    queueMicrotask(() => {
      const took = performance.now() - began
      this.#restsUntil = performance.now() + Math.min((took - QUICK_DRAW_MS) * REST_PER_DRAW, LONGEST_REST_MS)
    })
  }

  readonly subscribe = (listener: () => void) => {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  refresh() {
    if (!panic) this.viewer.refresh(document.visibilityState === 'hidden')
  }

  /** Another window, or the lead of another session, may resume a closed run. */
  async #checkResting() {
    const runs = panic || document.hidden || this.#isChecking ? undefined : this.viewer.resting()
    if (!runs || (runs.length === 0 && !this.unsent)) return
    this.#isChecking = true
    const stamp = await request(this.url('stamp', ...runs.map((run) => ['run', run])))
      .then((response) => response.text())
      .catch(() => undefined)
    this.#isChecking = false
    if (!stamp || stores.get(this.#session) !== this || (stamp === this.#stamp && !this.unsent)) return
    this.#stamp = stamp
    this.unsent = undefined
    this.refresh()
    this.changed()
  }

  /** The core closes its stream for a hidden page, and claims one afresh for a visible page. */
  #dropStream() {
    if (!panic) this.viewer.refresh(true)
    setTimeout(() => this.refresh())
  }

  url(route: string, ...query: string[][]) {
    return routeUrl(route, [['session', this.#session], ...query])
  }

  async send(run: string, control: ControlRequest['control']) {
    const sent: ControlRequest = { session: this.#session, run, control }
    await request(urlOf(`${base}control`), sent).finally(() => this.refresh())
  }

  async saveJob(run: string): Promise<SavedJob> {
    return (await request(urlOf(`${base}save`), { session: this.#session, run })).json()
  }

  async changeEdits(asked: Omit<EditsRequest, 'session'>): Promise<Reply> {
    const sent: EditsRequest = { session: this.#session, ...asked }
    return (await request(urlOf(`${base}edits`), sent).finally(() => this.refresh())).json()
  }

  missed(run: string) {
    this.unsent = run
    this.changed()
  }

  free() {
    clearInterval(this.#timer)
    this.viewer.free()
  }

  get isUnused() {
    return this.#listeners.size === 0
  }
}

export const routeUrl = (route: string, query: string[][]) => urlOf(base + route, query)

export function connect(routes: string) {
  base = routes
  const refresh = () => {
    for (const store of stores.values()) store.refresh()
  }
  document.addEventListener('visibilitychange', refresh)
  window.addEventListener('focus', refresh)
}

/** The instance cannot be trusted after a panic, so every card falls back to its plain result. */
export function crash(message: string) {
  panic = message
  for (const store of stores.values()) store.changed()
}

/** Draws again at each change. A store outlives its cards, which DSH unmounts whenever another tab is chosen. */
export function useStore(session: string) {
  if (panic) throw new Error(panic)
  const store = stores.get(session) ?? new Store(session)
  stores.set(session, store)
  useSyncExternalStore(store.subscribe, () => store.version)
  useEffect(() => {
    // By the next task, every card that is on the page has subscribed.
    const timer = setTimeout(() => forgetOthers(store))
    return () => clearTimeout(timer)
  }, [store])
  return store
}

let lastCard = 0

/** A place on the session's board for as long as the component is mounted. With `listed`, it follows that. */
export function useCardId(store: Store, listed?: Listed) {
  const [card] = useState(() => ++lastCard)
  const { id, stamp } = listed ?? {}
  useEffect(() => {
    if (!id || !stamp) return
    store.viewer.follow(card, id)
    store.changed()
  }, [store, card, id, stamp])
  useEffect(() => () => store.viewer.hide(card), [store, card])
  return card
}

const SESSIONS_KEPT = 4

function forgetOthers(kept: Store) {
  for (const [session, store] of stores) {
    if (stores.size <= SESSIONS_KEPT || store === kept || !store.isUnused) continue
    stores.delete(session)
    store.free()
  }
}
