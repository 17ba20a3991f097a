// The topology: a card at the head of each lane, joined as the team's messages may travel.

import type { RoleView } from '../../generated/core.js'
import { amount, explain, utcOffset } from '../format.ts'
import { Icon } from '../icons.tsx'
import { isKey, type Translate } from '../locale/index.ts'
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

function RoleCard({ flow, role }: { flow: Flow; role: RoleView }) {
  const { t, overview, openRole, addressee, writeTo, send } = flow
  const { name, status, agent, turn, queued } = role
  const doing = doingOf(t, role)
  return (
    <>
      <button
        type="button"
        className="swarm-role"
        data-status={status}
        title={[name, role.model, doing, t('openSession')].filter(Boolean).join(' · ')}
        disabled={!agent}
        onClick={() => agent && openRole(agent)}
      >
        <Icon name={ICONS[status]} />
        <b>{name}</b>
        <small>
          <em className="swarm-run-status">{t(`role.${status}`)}</em>{' '}
          {queued > 0 ? t('flow.queued', { count: queued }) : t('tokenCount', { count: amount(role.tokens) })}
        </small>
        <small>{doing ?? role.model}</small>
      </button>
      {overview.standing !== 'terminated' && !overview.isElsewhere && (
        <div className="swarm-role-tools">
          <button
            type="button"
            aria-label={t('flow.writeTo', { name })}
            aria-expanded={addressee === name}
            onClick={() => writeTo(addressee === name ? undefined : name)}
          >
            {t('flow.write')}
          </button>
          {/* A button that became disabled would drop the focus. */}
          <button
            type="button"
            aria-label={t('flow.stopRole', { name })}
            aria-disabled={turn === null}
            onClick={() => turn !== null && send({ stopTask: turn })}
          >
            {t('flow.stop')}
          </button>
        </div>
      )}
    </>
  )
}

function doingOf(t: Translate, { doing, error, status }: RoleView) {
  if (doing && typeof doing === 'object') return `${doing.tool.name} ${doing.tool.subject}`
  const key = `doing.${doing}`
  if (isKey(key)) return t(key)
  return error && status === 'error' ? explain(t, error) : undefined
}

const ICONS = { active: 'running', waiting: 'waiting', idle: 'role', error: 'failed', completed: 'completed' } as const
