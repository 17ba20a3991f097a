// What the two halves agree on, beside the frames that the core defines.

import type { Button } from '../../generated/core.js'

/** The one route whose path is the same on every host. It leads to the others. */
export const MANIFEST = 'api/swarm-manifest'

/** A refusal's data, as URI-encoded JSON, so that the page can word it in the user's language. */
export const REFUSAL_HEADER = 'x-swarm-refusal'

/** What the error code of a refused tool call begins with. The refusal's data follows. */
export const REFUSAL_CODE = 'SWARM_REFUSED '

/** What the id of a call begins with that `/swarm run` makes in the lead's place. */
export const JOB_CALL = 'swarm_'

export interface Manifest {
  /** What the paths of the other routes start with, relative to the page. */
  base: string
  /** These two are absent when switched off. */
  tool?: string
  command?: string
  /** Every name that the tool has had, since earlier calls have cards too. */
  toolNames?: string[]
  teams?: boolean
  wasm: string
  views: string
}

/** A team or a run of a session. */
export interface Listed {
  id: string
  title: string
  isTeam: boolean
  /** A team that waits for the user's answer. */
  isAsking: boolean
  /** Changes whenever there is news of it. */
  stamp: string
}

/** For a role's own session. */
export interface RoleInbox {
  name: string
  /** The start of each message of the user's that it has yet to read. */
  waiting: string[]
}

export interface ControlRequest {
  session: string
  run: string
  control: Button
}

export interface SavedJob {
  file: string
  /** What runs it, unless the command is switched off. */
  command?: string
}

export interface EditsRequest {
  session: string
  run: string
  action: 'undo' | 'apply'
  /** An undo without it is of the whole run. */
  task?: number
}

export interface Diff {
  text: string
  isCut: boolean
  canUndo: boolean
  canApply: boolean
}
