import { useState } from 'react'
import type { FlowProps } from '../boot/flow.tsx'
import { RunCard } from '../card/card.tsx'
import { Icon } from '../icons.tsx'
import { Empty } from '../parts.tsx'
import { Team } from './team.tsx'

/** By session, since DSH unmounts the tab whenever another is chosen. */
const chosen = new Map<string, string>()

export function FlowTab({ swarms, ...props }: FlowProps) {
  const { t, sessionId, ctx } = props
  // The newest is shown first, and stays when a newer one comes.
  const [id, setId] = useState(chosen.get(sessionId) ?? swarms[0].id)
  const listed = swarms.find((swarm) => swarm.id === id) ?? swarms[0]
  const choose = (id: string) => {
    chosen.set(sessionId, id)
    setId(id)
  }
  const plain = (problem?: string) => <Empty title={problem ? t('unavailable', { problem }) : t('loading')} />
  return (
    <>
      {swarms.length > 1 && (
        <nav className="swarm-picker" aria-label={t('flow.swarms')}>
          {swarms.map(({ id, title, isTeam, isAsking }) => (
            <button key={id} type="button" aria-pressed={id === listed.id} title={title} onClick={() => choose(id)}>
              <Icon name={isTeam ? 'team' : 'swarm'} />
              <span>{title}</span>
              {isAsking && <em>{t('status.open')}</em>}
            </button>
          ))}
        </nav>
      )}
      {listed.isTeam ? (
        <Team key={listed.id} {...props} {...{ listed, plain }} />
      ) : (
        <div className="swarm-shelf">
          <RunCard key={listed.id} {...{ ctx, t, sessionId, listed, plain }} callId="" />
        </div>
      )}
    </>
  )
}
