import type { History } from '../../generated/core.js'
import { textOf } from './messages.ts'
import type { Agent, Context, Session, SessionEvent } from './types.ts'

export const eventsOf = (session: Session) => session.snapshotEvents?.() ?? session.events ?? []

export const workspaceOf = (agent: Agent) => agent.session.header.cwd ?? process.cwd()

export function rootOf(ctx: Context, agent: Agent): Agent {
  const { origin, parentSession } = agent.session.header
  const parent = origin === 'subagent' && parentSession ? ctx.agents.get(parentSession) : undefined
  return parent ? rootOf(ctx, parent) : agent
}

async function storedEvents(ctx: Context, id: string): Promise<readonly SessionEvent[] | undefined> {
  const observation = await ctx.get('sessionQuery')?.observeSession?.(id, {})
  if (!observation) return (await ctx.get('sessionPersistence')?.inspect?.(id))?.events
  const { events } = observation
  observation[Symbol.dispose]()
  return events
}

/** What DSH has kept of a worker, from the message that gave it its task onward. */
export async function historyOf(ctx: Context, agent: string, message?: string): Promise<History> {
  const events = await storedEvents(ctx, agent).catch(() => undefined)
  if (!events) return 'gone'
  const start = events.findIndex((event) => event.type === 'user/message' && event.data.id === message)
  if (start < 0) return 'withoutTask'
  const since = events.slice(start)
  const last = since.findLast((event) => event.type === 'turn/end' || event.type === 'user/message')
  if (last?.type !== 'turn/end' || last.data.reason.kind !== 'completed') return 'unfinished'
  return { answered: textOf(since.findLast((event) => event.type === 'assistant/message')?.data.message.content) }
}
