import { memo, useEffect, useMemo, useState } from 'react'
import type { Summary } from '../../generated/core.js'
import type { CallProps } from '../boot/call.tsx'
import { openChild } from '../dsh.ts'
import { describe } from '../request.ts'
import { type Store, useStore } from '../store.ts'
import { Grid } from './grid.tsx'
import { List } from './list.tsx'
import { type Card, CardContext, isLive, useChoices } from './model.ts'
import { Notices } from './notices.tsx'
import { Toolbar } from './toolbar.tsx'
import { Figures, Top } from './top.tsx'

/** From this many tasks on, the list no longer shows them all at a glance. */
const GRID_FROM = 16

let lastId = 0

export function RunCard({ ctx, sessionId, callId, result, plain, t }: CallProps) {
  const store = useStore(sessionId)
  const { viewer } = store
  const [id] = useState(() => ++lastId)
  useEffect(() => {
    viewer.show(id, callId, result)
    store.changed()
  }, [store, viewer, id, callId, result])
  useEffect(() => () => viewer.hide(id), [viewer, id])

  const json = viewer.summary(id)
  const summary = useMemo<Summary | undefined>(() => json && JSON.parse(json), [json])
  const live = summary && isLive(summary)
  useEffect(() => {
    const timer = live ? setInterval(store.changed, 1000) : undefined
    return () => clearInterval(timer)
  }, [store, live])

  const problem = viewer.problem()
  if (!summary) return plain(viewer.isMissing(id) ? t('missing') : problem && t('noStream', { problem }))
  // What the stream last said is stale once the call has returned.
  if (live && problem && result && !result.includes('status="running"')) return plain(t('noStream', { problem }))
  const version = live ? store.version : 0
  return (
    <Drawn
      key={summary.run}
      {...{ ctx, t, store, id, callId, summary, version }}
      problem={live ? problem : undefined}
    />
  )
}

interface DrawnProps extends Pick<CallProps, 'ctx' | 't' | 'callId'> {
  store: Store
  id: number
  summary: Summary
  /** Rows can change while the summary does not. */
  version: number
  problem?: string
}

const Drawn = memo(({ ctx, t, store, id, callId, summary, problem }: DrawnProps) => {
  const [choices, choose] = useChoices(`${summary.run} ${callId}`)
  const [refusal, setRefusal] = useState<string>()
  const attempt = (action: Promise<unknown>) => {
    setRefusal(undefined)
    action.catch((error) => setRefusal(describe(error)))
  }
  const isFolded = choices.isFolded ?? summary.isSuperseded
  const card: Card = {
    t,
    store,
    summary,
    choices: { ...choices, isFolded },
    choose,
    matching: (states, text = '') => store.viewer.matching(id, states, text),
    row: (index) => JSON.parse(store.viewer.row(id, index) ?? ''),
    order: (control) => attempt(store.order(summary.run, control)),
    openWorker: ([child, parent]) => attempt(openChild(ctx, child, parent)),
  }
  return (
    <CardContext.Provider value={card}>
      <section
        className="swarm swarm-card"
        aria-label={summary.description}
        data-mood={summary.mood}
        data-run={summary.run}
      >
        <Top />
        {!isFolded && <Figures />}
        {!isFolded && summary.cells.length >= GRID_FROM && <Grid />}
        <Notices problem={problem} refusal={refusal} />
        {!isFolded && <Toolbar />}
        {!isFolded && <List />}
      </section>
    </CardContext.Provider>
  )
})
