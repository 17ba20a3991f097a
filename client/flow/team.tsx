import { type ReactNode, useState } from 'react'
import type { Overview } from '../../generated/core.js'
import type { Listed } from '../../pkg-js/web/protocol.ts'
import type { FlowProps } from '../boot/flow.tsx'
import { openChild } from '../dsh.ts'
import { amount } from '../format.ts'
import { Heading, IconButton, Notice } from '../parts.tsx'
import { describe } from '../request.ts'
import { useCardId, useStore } from '../store.ts'
import { Filters, Footer } from './bars.tsx'
import { Inspector, NotesPanel } from './inspector.tsx'
import { Lanes } from './lanes.tsx'
import { type Filter, type Flow, goToQuestion } from './model.ts'

type Props = Omit<FlowProps, 'swarms'> & { listed: Listed; plain(problem?: string): ReactNode }

export function Team({ ctx, t, sessionId, listed, plain, problem: listProblem }: Props) {
  const store = useStore(sessionId)
  const { viewer } = store
  const card = useCardId(store, listed)
  const [filter, setFilter] = useState<Filter>({ lane: '', route: '', text: '' })
  const [panel, setPanel] = useState<number | 'notes'>()
  const [isFollowing, setFollowing] = useState(true)
  const [refusal, setRefusal] = useState<string>()

  const problem = viewer.problem() ?? listProblem
  const json = viewer.overview(card, filter.lane, filter.route, filter.text)
  if (!json) return plain(problem && t('noStream', { problem }))
  const overview: Overview = JSON.parse(json)
  const { name, standing, roles, question } = overview
  const openRole = async (agent: string) => {
    // A session can be read even if its team cannot be brought back.
    if (standing === 'stored') await store.send(listed.id, 'resume').catch((error) => setRefusal(describe(error)))
    await openChild(ctx, agent, sessionId)
  }
  const flow: Flow = {
    ...{ t, store, card, overview, isFollowing, setFollowing },
    selected: panel === 'notes' ? undefined : panel,
    select(event) {
      setPanel(event)
      if (event !== undefined) setFollowing(false)
    },
    openRole: (agent) => void openRole(agent).catch((error) => setRefusal(describe(error))),
  }
  const actions = (
    <>
      <Filters {...{ flow, filter, setFilter }} />
      <IconButton
        icon="notes"
        label={t('flow.notes')}
        aria-pressed={panel === 'notes'}
        onClick={() => setPanel(panel === 'notes' ? undefined : 'notes')}
      />
    </>
  )
  return (
    <section className="swarm-card swarm-team" aria-label={name} data-standing={standing}>
      <Heading title={name} icon="team" actions={actions}>
        <b className="swarm-run-status" role="status">
          {t(`standing.${standing}`)}
        </b>
        <span>{t('flow.roles', { count: roles.length })}</span>
        <span>{t(`topology.${overview.topology}`)}</span>
        <span>{t('tokenCount', { count: amount(overview.tokens) })}</span>
      </Heading>
      {(refusal || problem) && (
        <Notice tone="warn" isAlert>
          {refusal ?? t('reconnecting')}
        </Notice>
      )}
      {standing === 'terminated' && <Notice tone="info">{t('flow.terminated')}</Notice>}
      {question && (
        <Notice tone="waiting" action={{ label: t('flow.answerIt'), run: goToQuestion }}>
          <b>{t('flow.asks')}</b> <small>{question}</small>
        </Notice>
      )}
      <div className="swarm-stage">
        <Lanes flow={flow} />
        {panel === 'notes' ? <NotesPanel flow={flow} /> : <Inspector flow={flow} />}
      </div>
      <Footer flow={flow} />
    </section>
  )
}
