import { memo, useEffect, useMemo, useState } from 'react'
import type { Summary } from '../../generated/core.js'
import type { Listed } from '../../pkg-js/web/protocol.ts'
import type { CallProps } from '../boot/call.tsx'
import { openChild } from '../dsh.ts'
import { describe } from '../request.ts'
import { type Store, useCardId, useStore } from '../store.ts'
import { Grid } from './grid.tsx'
import { List } from './list.tsx'
import { type Card, CardContext, isLive, useChoices } from './model.ts'
import { Notices } from './notices.tsx'
import { Row } from './row.tsx'
import { Toolbar } from './toolbar.tsx'
import { Figures, Top } from './top.tsx'

/** From this many tasks on, the list no longer shows them all at a glance. */
const GRID_FROM = 16

/** In the Conversation Flow tab it has `listed` in place of a call. */
export function RunCard({ ctx, sessionId, callId, ended, plain, t, listed }: CallProps & { listed?: Listed }) {
  const store = useStore(sessionId)
  const { viewer } = store
  const id = useCardId(store, listed)
  useEffect(() => {
    if (!callId) return
    viewer.show(id, callId, ended)
    store.changed()
  }, [store, viewer, id, callId, ended])

  const json = viewer.summary(id)
  const summary = useMemo<Summary | undefined>(() => json && JSON.parse(json), [json])
  const live = summary && isLive(summary)
  useEffect(() => {
    const timer = live ? setInterval(store.changed, 1000) : undefined
    return () => clearInterval(timer)
  }, [store, live])

  const problem = viewer.problem()
  if (!summary) return plain(viewer.isMissing(id) ? t('missing') : problem && t('noStream', { problem }))
  if (problem && viewer.isOutdated(id)) return plain(t('noStream', { problem }))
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
  const hasAnswers = summary.counts[0] > 0
  // biome-ignore lint/correctness/useExhaustiveDependencies: this reads every answer, so it must not run for each
  const fields = useMemo<string[]>(
    () => (summary.isStructured ? JSON.parse(store.viewer.fields(id) ?? '[]') : []),
    [summary.status, hasAnswers],
  )
  const usual = fields.length > 0 ? 'table' : 'list'
  const card: Card = {
    fields,
    view: choices.view ?? (callId ? usual : 'timeline'),
    t,
    store,
    summary,
    choices: { ...choices, isFolded },
    choose,
    matching: (states, text = '') => store.viewer.matching(id, states, text),
    row: (index) => JSON.parse(store.viewer.row(id, index) ?? ''),
    send: (control) => attempt(store.send(summary.run, control)),
    saveJob: () => attempt(store.saveJob(summary.run).then((savedJob) => choose({ savedJob }))),
    openWorker: ([child, parent]) => attempt(openChild(ctx, child, parent)),
  }
  return (
    <CardContext.Provider value={card}>
      <section
        className="swarm swarm-card"
        aria-label={summary.description}
        data-run-status={summary.status}
        data-run={summary.run}
      >
        <Top />
        {!isFolded && <Figures />}
        {!isFolded && summary.cells.length >= GRID_FROM && <Grid />}
        <Notices problem={problem} refusal={refusal} />
        {!isFolded && summary.synthesis != null && (
          <div className="swarm-synthesis">
            <Row index={summary.synthesis} />
          </div>
        )}
        {!isFolded && <Toolbar />}
        {!isFolded && <List />}
      </section>
    </CardContext.Provider>
  )
})
