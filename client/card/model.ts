import { createContext, useContext, useState } from 'react'
import type { RowView, State, Summary } from '../../generated/core.js'
import type { ControlRequest, SavedJob } from '../../pkg-js/web/protocol.ts'
import type { Translate } from '../locale/index.ts'
import type { Store } from '../store.ts'

/** In the core's send, which indexes `counts` and gives each state its digit and its bit. */
export const STATES: State[] = ['completed', 'failed', 'aborted', 'running', 'waiting', 'queued']

export const bitOf = (state: State) => 1 << STATES.indexOf(state)

export type View = 'list' | 'timeline' | 'table'

/** What the user has chosen on a card. */
export interface Choices {
  isFolded?: boolean
  states: number
  text: string
  view?: View
  /** The user has taken over the list's scrolling. */
  isSteered?: boolean
  expanded: number[]
  savedJob?: SavedJob
  /** A task to bring into view. */
  target?: { index: number }
}

/** All that the parts of one card share. */
export interface Card {
  t: Translate
  store: Store
  summary: Summary
  /** The columns of its structured answers. */
  fields: string[]
  view: View
  choices: Choices
  choose(changes: Partial<Choices>): void
  matching(states: number, text?: string): Uint32Array
  row(index: number): RowView
  send(control: ControlRequest['control']): void
  saveJob(): void
  openWorker(worker: [string, string]): void
}

export const CardContext = createContext<Card | undefined>(undefined)

export function useCard() {
  const card = useContext(CardContext)
  if (!card) throw new Error('A part of a card is outside its card.')
  return card
}

export const isLive = ({ status }: Summary) => status === 'running' || status === 'suspended'

export const countOf = ({ counts }: Summary, state: State) => counts[STATES.indexOf(state)]

const remembered = new Map<string, Choices>()

/** Choices outlive the card, which DSH unmounts whenever another tab is chosen. */
export function useChoices(key: string) {
  const [choices, set] = useState(remembered.get(key) ?? { states: 0, text: '', expanded: [] })
  const choose = (changes: Partial<Choices>) =>
    set((before) => {
      remembered.set(key, { ...before, ...changes, target: undefined })
      return { ...before, ...changes }
    })
  return [choices, choose] as const
}
