import { IconButton, Search } from '../parts.tsx'
import { bitOf, countOf, NOT_APPLIED, STATES, useCard } from './model.ts'

export function Toolbar() {
  const { t, summary, choices, choose, fields, view } = useCard()
  const isChosen = (bit: number) => (choices.states & bit) > 0
  const chips = [
    ...STATES.map((state) => ({ tone: state, label: t(state), bit: bitOf(state), count: countOf(summary, state) })),
    { tone: 'waiting', label: t('edits.not_applied'), bit: NOT_APPLIED, count: summary.notApplied },
  ]
  const offered = chips.filter(({ bit, count }) => count > 0 || isChosen(bit))
  return (
    <div className="swarm-toolbar">
      <fieldset aria-label={t('filterState')}>
        {offered.map(({ tone, label, bit, count }) => (
          <button
            key={bit}
            type="button"
            className="swarm-chip"
            data-state={tone}
            aria-pressed={isChosen(bit)}
            onClick={() => choose({ states: choices.states ^ bit })}
          >
            {label} <b>{count}</b>
          </button>
        ))}
      </fieldset>
      <Search t={t} text={choices.text} onChange={(text) => choose({ text })} />
      {fields.length > 0 && (
        <IconButton
          icon="table"
          label={t('table')}
          aria-pressed={view === 'table'}
          onClick={() => choose({ view: view === 'table' ? 'list' : 'table' })}
        />
      )}
      <IconButton
        icon="timeline"
        label={t('timeline')}
        aria-pressed={view === 'timeline'}
        onClick={() => choose({ view: view === 'timeline' ? 'list' : 'timeline' })}
      />
    </div>
  )
}
