import { memo, useEffect, useMemo, useState } from 'react'
import type { Summary } from '../../generated/core.js'
import type { Listed } from '../../pkg-js/web/protocol.ts'
import { dataOf } from '../../pkg-js/words/refusal.ts'
import type { CallProps } from '../boot/call.tsx'
import { openChild } from '../dsh.ts'
import { explainFailure, explainRefusal } from '../format.ts'
import { type Store, useCardId, useStore } from '../store.ts'
import { Reading } from './expansion.tsx'
import { useKeptFocus } from './focus.ts'
import { Full } from './full.tsx'
import { Grid } from './grid.tsx'
import { List } from './list.tsx'
import { type Card, CardContext, isLive, useCard, useChoices } from './model.ts'
import { Notices } from './notices.tsx'
import { Row } from './row.tsx'
import { useSearch } from './search.ts'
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
      isUnsent={store.unsent === summary.run}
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
  /** A control did not reach DSH, which has not answered since. */
  isUnsent: boolean
}

const Drawn = memo(({ ctx, t, store, id, callId, summary, problem, isUnsent }: DrawnProps) => {
  const [choices, choose] = useChoices(`${summary.run} ${callId}`)
  // A refusal is about the run as it stood, so it goes when that changes.
  const [refused, setRefused] = useState<{ error: unknown; status: string }>()
  if (refused && refused.status !== summary.status) setRefused(undefined)
  const refusal = isUnsent ? explainRefusal(t, 'unreachable') : refused && explainFailure(t, refused.error)
  const attempt = (action: Promise<unknown>) => {
    setRefused(undefined)
    action.catch((error) => {
      if (dataOf(error) === 'unreachable') store.missed(summary.run)
      else setRefused({ error, status: summary.status })
    })
  }
  const isFolded = choices.isFolded ?? summary.isSuperseded
  const hasAnswers = summary.counts[0] > 0
  // biome-ignore lint/correctness/useExhaustiveDependencies: this reads every answer, so it must not run for each
  const fields = useMemo<string[]>(
    () => (summary.isStructured ? JSON.parse(store.viewer.fields(id) ?? '[]') : []),
    [summary.status, hasAnswers],
  )
  const { states, text, found, sort } = choices
  useSearch(store, summary, text, choose)
  const news = states || text || sort ? summary.cells : summary.cells.length
  // biome-ignore lint/correctness/useExhaustiveDependencies: the rows change with the cells and the unapplied edits
  const tasks = useMemo(() => {
    const matching = store.viewer.matching(id, states, text, Uint32Array.from(found?.text === text ? found.tasks : []))
    return sort ? store.viewer.sorted(id, matching, sort.column, sort.isDescending) : matching
  }, [states, text, found, sort, news, summary.notApplied])
  const focus = useKeptFocus()
  const usual = fields.length > 0 ? 'table' : 'list'
  const card: Card = {
    fields,
    view: choices.view ?? (callId ? usual : 'timeline'),
    t,
    store,
    summary,
    choices: { ...choices, isFolded },
    choose,
    tasks,
    matching: (states) => store.viewer.matching(id, states, '', new Uint32Array()),
    row: (index) => JSON.parse(store.viewer.row(id, index) ?? ''),
    send: (control) => attempt(store.send(summary.run, control)),
    saveJob: () => attempt(store.saveJob(summary.run).then((savedJob) => choose({ savedJob }))),
    openWorker: ([child, parent]) => attempt(openChild(ctx, child, parent)),
  }
  const notices = <Notices {...{ ctx, problem, refusal }} />
  return (
    <CardContext.Provider value={card}>
      <section
        className="swarm swarm-card"
        aria-label={summary.description}
        data-run-status={summary.status}
        data-run={summary.run}
        {...focus}
      >
        <Top />
        {!isFolded && <Figures />}
        {!isFolded && summary.cells.length >= GRID_FROM && <Grid />}
        {choices.isFull ? (
          <Full label={summary.description} onClose={() => choose({ isFull: false })}>
            <Top isFull />
            {notices}
            <Results />
          </Full>
        ) : (
          <>
            {notices}
            {!isFolded && <Results />}
          </>
        )}
        {choices.reading !== undefined && <Reading index={choices.reading} />}
      </section>
    </CardContext.Provider>
  )
})

function Results() {
  const { synthesis } = useCard().summary
  return (
    <>
      {synthesis != null && (
        <div className="swarm-synthesis">
          <Row index={synthesis} />
        </div>
      )}
      <Toolbar />
      <List />
    </>
  )
}
