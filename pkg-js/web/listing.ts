import { roleOf, teamPrefix } from '../teams/teams.ts'
import type { Listed, RoleInbox } from './protocol.ts'
import type { Scope } from './scope.ts'

/** A session's teams and runs, the newest first. */
export async function listing(scope: Scope): Promise<Listed[]> {
  const { store, session, swarm } = scope
  const teams = await store.named(teamPrefix(session))
  const listed = []
  for (const id of [...teams, ...(await store.named('run-'))]) {
    const [run, isTeam] = [swarm.runs.find(id), teams.includes(id)]
    const stamp = `${store.file(id).size} ${run}`
    const isAsking = run !== undefined && swarm.core.ask((engine) => engine.isAsking(run))
    const outline = await scope.outline(id)
    if (outline) listed.push({ id, title: outline.title, created: outline.created, isTeam, isAsking, stamp })
  }
  return listed.sort((a, b) => b.created.localeCompare(a.created))
}

/** `null` for a subagent that is no role. */
export async function inboxOf({ store, session }: Scope, agent: string): Promise<RoleInbox | null> {
  const role = await roleOf(store, session, agent)
  return role ? { name: role.name, waiting: (await store.fold(role.team)).waitingFor(role.name) } : null
}
