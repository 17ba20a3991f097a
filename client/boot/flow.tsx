// The Conversation Flow tab and its badge. Neither loads the wasm for a session without a swarm.

import { memo, useSyncExternalStore } from 'react'
import type { Listed } from '../../pkg-js/web/protocol.ts'
import type { Context, SlotProps } from '../dsh.ts'
import { Icon } from '../icons.tsx'
import { Button, Empty } from '../parts.tsx'
import { useViews } from './loader.ts'
import { Boundary, NAMESPACE, slot } from './slot.tsx'
import { useSwarms } from './swarms.ts'

const TAB_POLL_MS = 400
const BADGE_POLL_MS = 2000

type Props = SlotProps & { ctx: Context; base: string }

export interface FlowProps extends SlotProps {
  ctx: Context
  swarms: Listed[]
  /** Why the list may be out of date. */
  problem?: string
}

export function registerFlow(ctx: Context, base: string) {
  const label = () => ctx.locale.bind(NAMESPACE)('flow.tab')
  const place = { id: 'swarm-flow', order: 20 }
  slot(ctx, 'conversation.view', { ...place, label }, ({ sessionId, t }) => <Tab {...{ ctx, base, sessionId, t }} />)
  slot(ctx, 'conversation.session.header.actions', place, ({ sessionId, t }) => (
    <Badge {...{ ctx, base, sessionId, t }} />
  ))
}

function Badge({ ctx, base, sessionId, t }: Props) {
  const { list } = ctx.sessions
  // Only a session's own turn can begin a swarm.
  const isRunning = useSyncExternalStore(
    (listener) => list.subscribe(listener),
    () => list.getSnapshot().byId[sessionId]?.running,
  )
  const count = useSwarms(base, sessionId, isRunning ? BADGE_POLL_MS : undefined).swarms?.length
  return count ? (
    <span className="swarm swarm-badge">
      <Icon name="swarm" />
      {t('flow.badge', { count })}
    </span>
  ) : null
}

const Tab = memo(({ base, ...props }: Props) => {
  const { t, sessionId } = props
  const { swarms, problem } = useSwarms(base, sessionId, TAB_POLL_MS)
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
