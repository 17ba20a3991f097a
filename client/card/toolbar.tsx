import { Icon } from '../icons.tsx'
import { IconButton } from '../parts.tsx'
import { bitOf, countOf, STATES, useCard } from './model.ts'

export function Toolbar() {
  const { t, summary, choices, choose } = useCard()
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
      <label className="swarm-search">
        <Icon name="search" />
        <input
          type="search"
          aria-label={t('filterText')}
          placeholder={t('filter')}
          value={choices.text}
          onChange={(event) => choose({ text: event.target.value })}
        />
      </label>
      <IconButton
        icon="timeline"
        label={t('timeline')}
        aria-pressed={choices.isTimeline}
        onClick={() => choose({ isTimeline: !choices.isTimeline })}
      />
    </div>
  )
}
