// A session's teams and runs. Pages ask often, so a journal is read only when that may change the answer.

import { statSync } from 'node:fs'
import type { Store } from '../store/store.ts'
import { teamPrefix } from '../teams/teams.ts'
import type { Listed } from './protocol.ts'
import type { Scope } from './scope.ts'

interface Seen {
  size: number
  /** Only if the session has driven the run. */
  plan?: { description: string; created: string }
}

const SESSIONS_KEPT = 32
const seenBy = new Map<string, Map<string, Seen>>()

const sizeOf = (store: Store, id: string) => statSync(store.journalPath(id), { throwIfNoEntry: false })?.size ?? 0

function planOf(journal?: Buffer): Seen['plan'] {
  try {
    const { description, created } = JSON.parse(journal?.toString('utf8', 0, journal.indexOf('\n')) ?? '').plan
    return { description: `${description}`, created: `${created}` }
  } catch {
    return undefined
  }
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
    const plan = before?.plan ?? (before?.size === size ? undefined : planOf((await scope.find(id))?.journal))
    seen.set(id, { size, plan })
    const stamp = `${size} ${swarm.drives.find(id)}`
    if (plan) listed.push({ id, title: plan.description, created: plan.created, isTeam: teams.includes(id), stamp })
  }
  return listed.sort((a, b) => b.created.localeCompare(a.created))
}
