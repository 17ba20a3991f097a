// /swarm. The GUI runs the registered command; headless DSH parses none, so there the line arrives as a message.

import {
  commandReply,
  type Described,
  modeInstruction,
  parseCommand,
  relay,
  runsInStatus,
  statusText,
} from '../../generated/core.js'
import { reportGaps } from '../dsh/features.ts'
import { message, SOURCE, textOf } from '../dsh/messages.ts'
import { eventsOf, workspaceOf } from '../dsh/sessions.ts'
import type { Agent, Context, Message } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'

/** The commands that the user has typed in this session, oldest first. */
function typedLines({ session }: Agent) {
  const lines = eventsOf(session).flatMap(({ type, data }) => {
    if (type === 'command/run') return [`/${data.name}${data.args ?? ''}`]
    return type === 'user/message' && data.source.kind === 'user' ? [textOf(data.content)] : []
  })
  return lines.filter((line) => line.trimStart().startsWith('/'))
}

async function reply({ core, ctx, stores }: Swarm, agent: Agent, line: string) {
  const text = core.ask((engine) => commandReply(engine, line))
  if (text) return text
  const store = stores.of(workspaceOf(agent))
  const { runs, total } = await store.list(0, runsInStatus())
  const status = core.ask((engine) => statusText(engine, typedLines(agent), runs, total, store.folder))
  return [status, reportGaps(ctx, agent)].filter(Boolean).join('\n\n')
}

/** It does not wait for a swarm, so that it can say why there is none. */
export function registerCommand(ctx: Context, command: Described, current: () => Swarm | undefined) {
  return ctx.inject(['commands'], (ctx) => {
    ctx.commands.register({
      ...command,
      input: { hint: '<task> | on | off' },
      async handler({ agent, rawInput }) {
        const swarm = current()
        if (!swarm) return { kind: 'success', text: reportGaps(ctx, agent) ?? '' }
        const line = `/${command.name}${rawInput}`
        if (swarm.core.ask((engine) => parseCommand(engine, line)) === 'task')
          agent.followup(message(line, { kind: 'user' }))
        return { kind: 'success', text: await reply(swarm, agent, line) }
      },
    })
  })
}

export function guideLeads(ctx: Context, swarm: Swarm) {
  ctx.on('agent/pre-step', async ({ agent, messages }, next) => {
    const decision = await next()
    const typed = messages.filter(({ source }) => source.kind === 'user').map(({ content }) => textOf(content))
    if (decision.kind !== 'enter' || typed.length === 0 || agent.session.header.origin === 'subagent') return decision
    return { ...decision, messages: [...decision.messages, ...(await guidance(swarm, agent, typed))] }
  })
}

async function guidance(swarm: Swarm, agent: Agent, typed: string[]): Promise<Message[]> {
  const told = eventsOf(agent.session)
    .flatMap(({ type, data }) => (type === 'user/message' ? [data] : []))
    .findLast(({ source }) => source.kind === SOURCE && source.form === 'instructions')
  const line = typed.at(-1) ?? ''
  const [instruction, command] = swarm.core.ask((engine) => [
    modeInstruction(engine, [...typedLines(agent), ...typed], told && textOf(told.content)),
    parseCommand(engine, line),
  ])
  const added = instruction ? [message(instruction, { kind: SOURCE, form: 'instructions' })] : []
  if (!command || command === 'task') return added
  const output = await reply(swarm, agent, line)
  return [...added, message(relay(output), { kind: SOURCE })]
}
