// What the user types in a role's own session. It becomes a team message, so the role answers in a turn of the team's,
// with its instructions and tools. Left to DSH, the answer would take the place of the role's report.

import { withdraw } from '../dsh/inbox.ts'
import { describe, isTyped, textOf } from '../dsh/messages.ts'
import { workspaceOf } from '../dsh/sessions.ts'
import type { Agent, Context, Disposer, Message } from '../dsh/types.ts'
import { OUTERMOST } from '../workers/limits.ts'
import { roleOf, type TeamServices, type Teams } from './teams.ts'

/** A subagent that the user has written to, until DSH has closed it. */
interface Visit {
  role: ReturnType<typeof roleOf>
  /** Whether DSH opened the agent for this message alone. The team can open it only once DSH has closed it again. */
  isOpenedByUser: boolean
  closed: PromiseWithResolvers<void>
  /** Keeps the messages in order. */
  relayed: Promise<unknown>
}

export function relayTypedMessages(ctx: Context, { core, stores, teams }: TeamServices & { teams: Teams }): Disposer[] {
  const visits = new Map<string, Visit>()
  /** The roles whose visit is no news for the lead. */
  const silenced = new Set<string>()
  const warn = (error: unknown) => void ctx.logger.warn(`swarm: ${describe(error)}`)

  function relay(lead: Agent, agent: Agent, message: Message) {
    const visit = visits.get(agent.id) ?? {
      role: roleOf(stores.of(workspaceOf(lead)), lead.id, agent.id).catch(warn),
      isOpenedByUser: !core.ask((engine) => engine.owns(agent.id)),
      closed: Promise.withResolvers<void>(),
      relayed: Promise.resolve(),
    }
    visits.set(agent.id, visit)
    const taken = visit.role.then((role) => {
      if (role) agent.inbox.remove(message.id)
      return role
    })
    visit.relayed = Promise.all([taken, visit.relayed])
      .then(async ([role]) => {
        if (!role) return
        if (visit.isOpenedByUser) await visit.closed.promise
        await teams.resume(lead, role.team, { message: { to: role.name, text: textOf(message.content) } })
      })
      .catch(warn)
  }

  return [
    ctx.on('agent/inbox/inserted', ({ agent, message }) => {
      const { origin, parentSession = '' } = agent.session.header
      const lead = origin === 'subagent' && isTyped(message) && ctx.agents.get(parentSession)
      if (lead) relay(lead, agent, message)
      if (message.source.kind === 'subagent-settled' && silenced.has(message.source.senderSessionId ?? '')) {
        withdraw(agent, message.id)
      }
    }),
    ctx.on(
      'agent/pre-step',
      async ({ agent, messages, step }, next) => {
        const visit = visits.get(agent.id)
        if (!visit || !(await visit.role)) return next()
        if (visit.isOpenedByUser) silenced.add(agent.id)
        // A step without messages ends the turn with no request.
        if (step === 1 && messages.every(isTyped)) return { kind: 'enter', messages: [] }
        const decision = await next()
        if (decision.kind !== 'enter') return decision
        return { ...decision, messages: decision.messages.filter((message) => !isTyped(message)) }
      },
      OUTERMOST,
    ),
    ctx.on('subagent/end', ({ id }) => {
      visits.get(id)?.closed.resolve()
      visits.delete(id)
      queueMicrotask(() => silenced.delete(id))
    }),
  ]
}
