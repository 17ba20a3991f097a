// After a crash DSH tells a lead only that its call's outcome is unknown. This tells it of the run, with the next
// message that it gets anyway, so nothing spends tokens by itself. Worktrees that the crash left are put away then too.

import { describe, message, SOURCE } from '../dsh/messages.ts'
import { lostCallOf, workspaceOf } from '../dsh/sessions.ts'
import type { Agent, Context } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'

const NOTICE = { kind: SOURCE, form: 'notice', summary: 'An interrupted swarm run was saved' }

export function announceInterruptedRuns(ctx: Context, swarm: Swarm) {
  const checked = new WeakSet<Agent>()
  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter' || decision.messages.length === 0 || checked.has(agent)) return decision
    checked.add(agent)
    const warn = (error: unknown) => ctx.logger.warn(`swarm: ${describe(error)}`)
    if (agent.session.header.origin !== 'subagent') await swarm.isolation.sweep(agent).catch(warn)
    const text = await noticeFor(swarm, agent).catch(warn)
    return text ? { ...decision, messages: [...decision.messages, message(text, NOTICE)] } : decision
  })
}

async function noticeFor({ core, stores }: Swarm, agent: Agent) {
  const call = lostCallOf(agent.session)
  if (!call) return undefined
  const store = stores.of(workspaceOf(agent))
  const id = await store.openedBy(agent.id, call)
  const run = id === undefined ? undefined : await store.read(id)
  return run && core.ask((engine) => run.interruptionNotice(engine))
}
