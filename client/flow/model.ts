import type { Button, Mark, Overview } from '../../generated/core.js'
import { explain } from '../format.ts'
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
  /** The role that a message is being written to. */
  addressee?: string
  writeTo(role?: string): void
  /** Gives whether the host took it. If not, a notice says why. */
  send(control: Button): Promise<boolean>
}

/** A role's name is its own; the reserved ones are translated. */
export function nameOf(t: Translate, name: string) {
  const key = `party.${name}`
  return isKey(key) ? t(key) : name
}

/** What happened, and its subject or cause. */
export function markText(t: Translate, { name, role, subject, why }: Mark) {
  const [title, ending] = [`mark.${name}`, `ended.${why?.[0]}`]
  const cause = why && (isKey(ending) ? t(ending) : explain(t, why))
  return [isKey(title) ? t(title, { role }) : name, cause ?? subject]
}

/** DSH asks its questions in the composer's place, which stays below every tab. */
export function goToQuestion() {
  const place = document.querySelector('[data-question-key]') ?? document.querySelector('[data-composer-seat]')
  const field = place?.querySelector<HTMLElement>('[role=radio], [role=checkbox], textarea, input, [role=textbox]')
  ;(field ?? place?.querySelector('button'))?.focus()
}
