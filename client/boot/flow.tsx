// The Conversation Flow tab, its badge, and a role's inbox. None loads the wasm for a session without a swarm.

import { memo, useSyncExternalStore } from 'react'
import type { Listed, RoleInbox } from '../../pkg-js/web/protocol.ts'
import type { Context, SlotProps } from '../dsh.ts'
import { Icon } from '../icons.tsx'
import { Button, Empty, Notice } from '../parts.tsx'
import { urlOf } from '../request.ts'
import { useViews } from './loader.ts'
import { usePolled } from './polled.ts'
import { Boundary, NAMESPACE, slot } from './slot.tsx'

const TAB_POLL_MS = 400
const BADGE_POLL_MS = 2000
const INBOX_POLL_MS = 700

type Props = SlotProps & { ctx: Context; base: string }

export interface FlowProps extends SlotProps {
  ctx: Context
  swarms: Listed[]
  /** Why the list may be out of date. */
  problem?: string
}

const useSwarms = (base: string, session: string, everyMs?: number) =>
  usePolled<Listed[]>(urlOf(`${base}list`, [['session', session]]), everyMs)

export function registerFlow(ctx: Context, base: string) {
  const label = () => ctx.locale.bind(NAMESPACE)('flow.tab')
  const place = { id: 'swarm-flow', order: 20 }
  slot(ctx, 'conversation.view', { ...place, label }, ({ sessionId, t }) => <Tab {...{ ctx, base, sessionId, t }} />)
  slot(ctx, 'conversation.session.header.actions', place, ({ sessionId, t }) => (
    <Badge {...{ ctx, base, sessionId, t }} />
  ))
  slot(ctx, 'conversation.input.dock', place, ({ sessionId, t }) => {
    const lead = useSession(ctx, sessionId, 'parentId')
    return lead ? <Inbox {...{ ctx, base, sessionId, t, lead }} /> : null
  })
}

const useSession = <Field extends 'running' | 'parentId'>({ sessions: { list } }: Context, id: string, field: Field) =>
  useSyncExternalStore(
    (listener) => list.subscribe(listener),
    () => list.getSnapshot().byId[id]?.[field],
  )

/** In a role's own session. What the user types there waits in the team, where DSH's own queue cannot show it. */
function Inbox({ base, sessionId, t, lead }: Props & { lead: string }) {
  const query = Object.entries({ session: lead, agent: sessionId })
  const role = usePolled<RoleInbox | null>(urlOf(`${base}inbox`, query), INBOX_POLL_MS).value
  return role?.waiting.length ? (
    <div className="swarm swarm-inbox" role="status">
      <Notice tone="waiting">
        <b>{role.waiting.join(' · ')}</b> <small>{t('flow.busy', { name: role.name })}</small>
      </Notice>
    </div>
  ) : null
}

function Badge({ ctx, base, sessionId, t }: Props) {
  // Only a session's own turn can begin a swarm.
  const isRunning = useSession(ctx, sessionId, 'running')
  const count = useSwarms(base, sessionId, isRunning ? BADGE_POLL_MS : undefined).value?.length
  return count ? (
    <span className="swarm swarm-badge">
      <Icon name="swarm" />
      {t('flow.badge', { count })}
    </span>
  ) : null
}

const Tab = memo(({ base, ...props }: Props) => {
  const { t, sessionId } = props
  const { value: swarms, problem } = useSwarms(base, sessionId, TAB_POLL_MS)
  return (
    <div className="swarm swarm-tab" data-conversation-composer-overlay="">
      {swarms?.length ? (
        <Boundary key={sessionId} fallback={(problem, retry) => <Failure {...{ t, problem, retry }} />}>
          <Loaded {...props} {...{ swarms, problem }} />
        </Boundary>
      ) : problem ? (
        <Failure {...{ t, problem }} />
      ) : (
        <Empty title={t(swarms ? 'flow.none' : 'loading')}>{swarms && t('flow.noneHint')}</Empty>
      )}
    </div>
  )
})

function Loaded(props: FlowProps) {
  const { views, problem, retry } = useViews()
  const { t } = props
  if (views) return <views.FlowTab {...props} />
  return problem ? <Failure {...{ t, problem, retry }} /> : <Empty title={t('loading')} />
}

const Failure = ({ t, problem, retry }: Pick<SlotProps, 't'> & { problem: string; retry?(): void }) => (
  <Empty title={t('unavailable', { problem })} icon="warn">
    {retry && <Button label={t('tryAgain')} onClick={retry} />}
  </Empty>
)
