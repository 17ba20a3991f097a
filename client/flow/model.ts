import type { Overview } from '../../generated/core.js'
import { isKey, type Translate } from '../locale/index.ts'
import type { Store } from '../store.ts'

export interface Filter {
  lane: string
  route: string
  text: string
}

/** All that the parts of one team's view share. */
export interface Flow {
  t: Translate
  store: Store
  card: number
  overview: Overview
  /** The event that the inspector shows. */
  selected?: number
  select(event?: number): void
  isFollowing: boolean
  setFollowing(isFollowing: boolean): void
  openRole(agent: string): void
}

/** A role's name is its own; the reserved ones are translated. */
export function nameOf(t: Translate, name: string) {
  const key = `party.${name}`
  return isKey(key) ? t(key) : name
}

/** DSH asks its questions in the composer's place, which stays below every tab. */
export function goToQuestion() {
  const place = document.querySelector('[data-question-key]') ?? document.querySelector('[data-composer-seat]')
  const field = place?.querySelector<HTMLElement>('[role=radio], [role=checkbox], textarea, input, [role=textbox]')
  ;(field ?? place?.querySelector('button'))?.focus()
}
