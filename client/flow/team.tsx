import { type ReactNode, useRef, useState } from 'react'
import type { Overview } from '../../generated/core.js'
import type { Listed } from '../../pkg-js/web/protocol.ts'
import type { FlowProps } from '../boot/flow.tsx'
import { openChild } from '../dsh.ts'
import { amount, explainFailure } from '../format.ts'
import { Heading, IconButton } from '../parts.tsx'
import { useCardId, useStore } from '../store.ts'
import { Filters, Footer } from './bars.tsx'
import { Composer } from './composer.tsx'
import { Inspector, NotesPanel } from './inspector.tsx'
import { Lanes } from './lanes.tsx'
import type { Filter, Flow } from './model.ts'
import { Notices } from './notices.tsx'

type Props = Omit<FlowProps, 'swarms'> & { listed: Listed; plain(problem?: string): ReactNode }

export function Team({ ctx, t, sessionId, listed, plain, problem: listProblem }: Props) {
  const store = useStore(sessionId)
  const { viewer } = store
  const card = useCardId(store, listed)
  const [filter, setFilter] = useState<Filter>({ lane: '', route: '', text: '' })
  const [panel, setPanel] = useState<number | 'notes'>()
  const [isFollowing, setFollowing] = useState(true)
  const [addressee, setAddressee] = useState<string>()
  const root = useRef<HTMLElement>(null)
  const problem = viewer.problem() ?? listProblem
  // A refusal is of its moment: it goes once the team or the connection has changed.
  const moment = `${listed.stamp} ${Boolean(problem)}`
  const [refusal, setRefusal] = useState<{ text: string; moment: string }>()
  if (refusal && refusal.moment !== moment) setRefusal(undefined)

  const json = viewer.overview(card, filter.lane, filter.route, filter.text)
  if (!json) return plain(problem && t('noStream', { problem }))
  const overview: Overview = JSON.parse(json)
  const { name, standing, roles } = overview
  const refuse = (error: unknown) => setRefusal({ text: explainFailure(t, error), moment })
  const send: Flow['send'] = async (control) => {
    setRefusal(undefined)
    try {
      await store.send(listed.id, control)
      return true
    } catch (error) {
      refuse(error)
      return false
    }
  }
  const openRole = async (agent: string) => {
    // A session can be read even if its team cannot be brought back.
    if (standing === 'stored') await send('resume')
    await openChild(ctx, agent, sessionId)
  }
  /** Called before the part that has the focus goes away. */
  const focus = (selector: string) => root.current?.querySelector<HTMLElement>(selector)?.focus({ preventScroll: true })
  const resume = (model?: string) => {
    focus('.swarm-events')
    void send({ resumeWith: { model } })
  }
  const flow: Flow = {
    ...{ t, store, card, overview, isFollowing, setFollowing, addressee, send },
    selected: panel === 'notes' ? undefined : panel,
    select(event) {
      if (event === undefined) focus(panel === 'notes' ? '.swarm-actions [aria-pressed]' : '.swarm-events')
      else setFollowing(false)
      setPanel(event)
    },
    writeTo(role) {
      if (role === undefined) focus('.swarm-role-tools [aria-expanded=true]')
      setAddressee(role)
    },
    openRole: (agent) => void openRole(agent).catch(refuse),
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
    <section ref={root} className="swarm-card swarm-team" aria-label={name} data-standing={standing}>
      <Heading title={name} icon="team" actions={actions}>
        <b className="swarm-run-status" role="status">
          {t(`standing.${standing}`)}
        </b>
        <span>{t('flow.roles', { count: roles.length })}</span>
        <span>{t(`topology.${overview.topology}`)}</span>
        <span>{t('tokenCount', { count: amount(overview.tokens) })}</span>
      </Heading>
      <Notices {...{ ctx, flow, resume }} warning={problem ? t('reconnecting') : refusal?.text} />
      <div className="swarm-stage">
        <Lanes flow={flow} />
        {panel === 'notes' ? <NotesPanel flow={flow} /> : <Inspector flow={flow} />}
      </div>
      <Composer flow={flow} />
      <Footer flow={flow} />
    </section>
  )
}
