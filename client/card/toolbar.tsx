import { IconButton, Search } from '../parts.tsx'
import { bitOf, countOf, STATES, useCard } from './model.ts'

export function Toolbar() {
  const { t, summary, choices, choose, fields, view } = useCard()
  const isChosen = (bit: number) => (choices.states & bit) > 0
  const offered = STATES.filter((state) => countOf(summary, state) > 0 || isChosen(bitOf(state)))
  return (
    <div className="swarm-toolbar">
      <fieldset aria-label={t('filterState')}>
        {offered.map((state) => (
          <button
            key={state}
            type="button"
            className="swarm-chip"
            data-state={state}
            aria-pressed={isChosen(bitOf(state))}
            onClick={() => choose({ states: choices.states ^ bitOf(state) })}
          >
            {t(state)} <b>{countOf(summary, state)}</b>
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
