import schemas from '../../generated/schemas.json' with { type: 'json' }
import type { Agent, Context, Disposer, Tool } from '../dsh/types.ts'
import { callerOf, textOutput } from '../tools/tool.ts'
import type { Teams } from './teams.ts'

/** Tools on an agent's own context are not inherited by its children. */
export function giveTeamTools({ ctx }: Agent, teams: Teams, of: 'team' | 'role') {
  const execute: Tool['execute'] = (_args, call) => teams.call(callerOf(call), call)
  return schemas[of].map((tool) => ctx.tools.register({ ...tool, output: textOutput, execute }))
}

export function equipLeads(ctx: Context, teams: Teams): Disposer[] {
  const given = new Map<Agent, Disposer[]>()
  const equip = (agent: Agent) => {
    if (agent.session.header.origin !== 'subagent') given.set(agent, giveTeamTools(agent, teams, 'team'))
  }
  ctx.agents.list().forEach(equip)
  return [
    () => Promise.all([...given.values()].flat().map((dispose) => dispose())),
    ctx.on('agent/created', ({ agent }) => equip(agent)),
    ctx.on('agent/disposed', ({ agent }) => given.delete(agent)),
  ]
}
