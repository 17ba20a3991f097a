// An error's message is for a model or a terminal. One that a user may meet in the GUI also carries its data.

import type {
  BadArguments,
  CallError,
  Coded,
  HostError,
  NoIsolation,
  OutputError,
  Problem,
  Unreadable,
} from '../../generated/core.js'

type NameOf<T> = T extends string ? T : keyof T

/** `said` holds words that are in the user's language already, and `other` those of DSH, git or the system. */
type OfTheGui = 'unreachable' | 'off' | 'gone' | 'asleep' | 'ended' | 'done' | 'noRole' | 'stale' | 'said' | 'other'

/** A new error of the core does not compile until each language has words for it. */
export type Refusal =
  | Exclude<
      NameOf<CallError | BadArguments | NoIsolation | Problem | Unreadable | OutputError | HostError>,
      'arguments'
    >
  | OfTheGui

/** The core's errors have the same property. It is JSON, so that it can cross a thread, a header and DSH's log. */
export const withData = <E extends Error>(error: E, data: Refusal | { [name in Refusal]?: unknown }) =>
  Object.assign(error, { coded: JSON.stringify(data) })

export const jsonOf = (error: unknown) =>
  error instanceof Error && 'coded' in error && typeof error.coded === 'string' ? error.coded : undefined

export function dataOf(error: unknown): Coded | undefined {
  const json = jsonOf(error)
  return json ? JSON.parse(json) : undefined
}
