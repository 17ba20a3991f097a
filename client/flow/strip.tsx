// The topology: a card at the head of each lane, joined as the team's messages may travel.

import type { RoleView } from '../../generated/core.js'
import { amount, utcOffset } from '../format.ts'
import { Icon } from '../icons.tsx'
import type { Flow } from './model.ts'

export function Strip({ flow }: { flow: Flow }) {
  const { t, overview } = flow
  return (
    <div className="swarm-strip" data-topology={overview.topology}>
      <span className="swarm-zone">{utcOffset(overview.span?.[1] ?? Date.now())}</span>
      <div>
        <div className="swarm-role" data-status={overview.question ? 'waiting' : 'idle'}>
          <Icon name="human" />
          <b>{t('party.human')}</b>
          <small>{t(overview.question ? 'status.open' : 'flow.you')}</small>
        </div>
      </div>
      <div data-tie="parent">
        <div className="swarm-role" data-status="lead">
          <Icon name="swarm" />
          <b>{t('party.orchestrator')}</b>
          <small>{t('flow.lead')}</small>
        </div>
      </div>
      {overview.roles.map((role) => (
        <div key={role.name} data-tie="child">
          <RoleCard {...{ flow, role }} />
        </div>
      ))}
    </div>
  )
}

const RoleCard = ({ flow: { t, openRole }, role }: { flow: Flow; role: RoleView }) => (
  <button
    type="button"
    className="swarm-role"
    data-status={role.status}
    title={role.error ?? `${role.name} · ${role.model} · ${t('openSession')}`}
    disabled={!role.agent}
    onClick={() => role.agent && openRole(role.agent)}
  >
    <Icon name={ICONS[role.status]} />
    <b>{role.name}</b>
    <small>
      <em className="swarm-run-status">{t(`role.${role.status}`)}</em> {t('tokenCount', { count: amount(role.tokens) })}
    </small>
    <small>{role.model}</small>
  </button>
)

const ICONS = { active: 'running', waiting: 'waiting', idle: 'role', error: 'failed', completed: 'completed' } as const
