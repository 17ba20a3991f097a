import type { LogEntry } from '../../generated/core.js'
import { isTyped, textOf } from './messages.ts'
import type { Agent, Context, Session } from './types.ts'

export const liveEventsOf = (session: Session) => session.snapshotEvents?.() ?? session.events

export const eventsOf = (session: Session) => liveEventsOf(session) ?? []

/** Whether a session's workspace can differ from the one in its header. Those releases also track subagent trees. */
export const movesWorkspaces = (ctx: Context) => Boolean(ctx.get('subagents')?.rootOf)

export function workspaceOf({ ctx, session }: Agent) {
  const moved = movesWorkspaces(ctx) ? ctx.get('sandboxPolicy')?.resolve({ session }).workspaceRoot : undefined
  return moved ?? session.header.cwd ?? process.cwd()
}

export function rootOf(ctx: Context, agent: Agent): Agent {
  const { origin, parentSession } = agent.session.header
  const parent = origin === 'subagent' && parentSession ? ctx.agents.get(parentSession) : undefined
  return parent ? rootOf(ctx, parent) : agent
}

/** The commands that the user has typed in this session, oldest first. */
export function typedCommandsOf({ session }: Agent) {
  const lines = eventsOf(session).flatMap(({ type, data }) => {
    if (type === 'command/run') return [`/${data.name}${data.args ?? ''}`]
    return type === 'user/message' && data.source.kind === 'user' ? [textOf(data.content)] : []
  })
  return lines.filter((line) => line.trimStart().startsWith('/'))
}

/** The last tool call, if a crash cut it off and the agent has not answered since. */
export function lostCallOf(session: Session) {
  const last = eventsOf(session).findLast(
    ({ type, data }) =>
      type === 'assistant/message' || (type === 'tool/result' && data.error?.code === 'TOOL_OUTCOME_UNKNOWN'),
  )
  return last?.type === 'tool/result' ? last.data.message.source.callId : undefined
}

export async function stored(ctx: Context, id: string) {
  const observation = await ctx.get('sessionQuery')?.observeSession?.(id, {})
  if (!observation) return ctx.get('sessionPersistence')?.inspect?.(id)
  const { events, header } = observation
  observation[Symbol.dispose]()
  return { events, meta: header }
}

/** A session's workspace and header, without waking its agent. */
export async function placeOfSession(ctx: Context, id: string) {
  const agent = ctx.get('agents')?.get(id)
  const header = agent?.session.header ?? (await stored(ctx, id).catch(() => undefined))?.meta
  return { header, workspace: agent ? workspaceOf(agent) : header?.cwd }
}

/** A root session's agent, woken as DSH's own API wakes it. That starts no turn. */
export const wake = async (ctx: Context, id: string) => ctx.get('typert')?.lookups.get('agent')?.resolve(id)

/** What DSH has kept of a worker's conversation. */
export async function logOf(ctx: Context, agent: string) {
  const events = (await stored(ctx, agent).catch(() => undefined))?.events
  return events?.flatMap(({ type, data }): LogEntry[] => {
    if (type === 'user/message') return [isTyped(data) ? 'userWrote' : { heard: data.id }]
    if (type === 'assistant/message') {
      const { content } = data.message
      return [content.some((block) => block.type === 'tool-call') ? 'worked' : { said: textOf(content) }]
    }
    return type === 'turn/end' ? [{ turnEnded: data.reason.kind }] : []
  })
}
