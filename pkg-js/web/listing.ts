// A session's teams and runs. Pages ask often, so a journal is read only when that may change the answer.

import { statSync } from 'node:fs'
import type { Title } from '../../generated/core.js'
import type { Store } from '../store/store.ts'
import { teamPrefix } from '../teams/teams.ts'
import type { Listed } from './protocol.ts'
import type { Scope } from './scope.ts'

interface Seen {
  size: number
  /** Only if the session has driven the run. */
  named?: Title
}

const SESSIONS_KEPT = 32
const seenBy = new Map<string, Map<string, Seen>>()

const sizeOf = (store: Store, id: string) => statSync(store.journalPath(id), { throwIfNoEntry: false })?.size ?? 0

async function titleOf(scope: Scope, id: string) {
  const journal = (await scope.find(id))?.journal
  return journal && scope.swarm.core.ask((host) => host.title(journal.subarray(0, journal.indexOf('\n') + 1)))
}

/** The newest first. */
export async function listing(scope: Scope): Promise<Listed[]> {
  const { store, session, swarm } = scope
  const seen = seenBy.get(session) ?? new Map<string, Seen>()
  seenBy.delete(session)
  if (seenBy.set(session, seen).size > SESSIONS_KEPT) seenBy.delete([...seenBy.keys()][0])
  const teams = await store.named(teamPrefix(session))
  const listed = []
  for (const id of [...teams, ...(await store.named('run-'))]) {
    const [size, before] = [sizeOf(store, id), seen.get(id)]
    const named = before?.named ?? (before?.size === size ? undefined : await titleOf(scope, id))
    seen.set(id, { size, named })
    if (named) listed.push({ id, ...named, isTeam: teams.includes(id), stamp: `${size} ${swarm.drives.find(id)}` })
  }
  return listed.sort((a, b) => b.created.localeCompare(a.created))
}
