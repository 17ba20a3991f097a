import { teamPrefix } from '../teams/teams.ts'
import type { Listed } from './protocol.ts'
import type { Scope } from './scope.ts'

/** A session's teams and runs, the newest first. */
export async function listing(scope: Scope): Promise<Listed[]> {
  const { store, session, swarm } = scope
  const teams = await store.named(teamPrefix(session))
  const listed = []
  for (const id of [...teams, ...(await store.named('run-'))]) {
    const stamp = `${store.file(id).size} ${swarm.runs.find(id)}`
    const outline = await scope.outline(id)
    if (outline) listed.push({ id, title: outline.title, created: outline.created, isTeam: teams.includes(id), stamp })
  }
  return listed.sort((a, b) => b.created.localeCompare(a.created))
}
