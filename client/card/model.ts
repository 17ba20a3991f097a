import { createContext, useContext, useState } from 'react'
import type { Column, RowView, State, Summary } from '../../generated/core.js'
import type { ControlRequest, SavedJob } from '../../pkg-js/web/protocol.ts'
import type { Translate } from '../locale/index.ts'
import type { Store } from '../store.ts'

/** In the core's send, which indexes `counts` and gives each state its digit and its bit. */
export const STATES: State[] = ['completed', 'failed', 'aborted', 'running', 'waiting', 'queued']

export const bitOf = (state: State) => 1 << STATES.indexOf(state)

/** The bit for completed tasks whose edits are not in the user's files. */
export const NOT_APPLIED = 1 << STATES.length

export type View = 'list' | 'timeline' | 'table'

/** What the user has chosen on a card. */
export interface Choices {
  isFolded?: boolean
  states: number
  text: string
  /** The host's latest search of whole answers. */
  found?: { text: string; tasks: number[]; problem?: unknown }
  sort?: { column: Column; isDescending: boolean }
  view?: View
  /** The list fills the window. */
  isFull?: boolean
  /** The task whose answer fills the window. */
  reading?: number
  showsDownloads?: boolean
  /** The first task in view. It changes in place, since scrolling must not draw the card again. */
  place: { task?: number }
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
  /** The rows that the filters let through, in their order. */
  tasks: Uint32Array
  matching(states: number): Uint32Array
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

export const isSearching = ({ text, found }: Choices) => text.trim() !== '' && found?.text !== text

export const countOf = ({ counts }: Summary, state: State) => counts[STATES.indexOf(state)]

const remembered = new Map<string, Choices>()

/** Choices outlive the card, which DSH unmounts whenever another tab is chosen. */
export function useChoices(key: string) {
  const [choices, set] = useState<Choices>(remembered.get(key) ?? { states: 0, text: '', expanded: [], place: {} })
  const choose = (changes: Partial<Choices>) =>
    set((before) => {
      remembered.set(key, { ...before, ...changes, target: undefined, isFull: false, reading: undefined })
      return { ...before, ...changes }
    })
  return [choices, choose] as const
}
