// /swarm. The GUI runs the registered command; headless DSH parses none, so there the line arrives as a message.

import { type Command, modeInstruction, parseCommand } from '../../generated/core.js'
import { type Jobs, REFUSED, verbatim } from '../commands/job.ts'
import { needsTurn, perform } from '../commands/perform.ts'
import { isInTerminal, sayWhy } from '../commands/replies.ts'
import { StandIn, type Turn } from '../commands/stand-in.ts'
import { exitWith } from '../commands/terminal.ts'
import { reportGaps } from '../dsh/features.ts'
import { onLanguageChange, userLanguage } from '../dsh/language.ts'
import { message, SOURCE, textOf } from '../dsh/messages.ts'
import { eventsOf, typedCommandsOf } from '../dsh/sessions.ts'
import type { Agent, Context, Disposer, Message } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'
import { wordsIn } from '../words/index.ts'

/** It does not wait for a swarm, so that it can say why there is none. */
export function registerCommand(ctx: Context, name: string, current: () => Swarm | undefined) {
  return ctx.inject(['commands'], (ctx) => {
    const register = () => {
      const { description, hint } = wordsIn(userLanguage()).command
      return ctx.commands.register({
        name,
        description,
        input: { hint },
        async handler({ agent, rawInput }) {
          const swarm = current()
          const line = `/${name}${rawInput}`
          const command = swarm?.core.ask((engine) => parseCommand(engine, line))
          if (!swarm || !command) return { kind: 'success', text: reportGaps(ctx, agent) ?? '' }
          if (needsTurn(command)) agent.followup(message(line, { kind: 'user' }))
          try {
            return { kind: 'success', text: await perform(swarm, agent, command) }
          } catch (error) {
            return { kind: 'error', text: sayWhy(swarm, error) }
          }
        },
      })
    }
    let unregister = register()
    ctx.effect(() =>
      onLanguageChange(() => {
        unregister()
        unregister = register()
      }),
    )
  })
}

/** Answers the commands that arrive as messages, and tells the model of swarm mode. */
export function guideLeads(ctx: Context, swarm: Swarm, jobs: Jobs): Disposer[] {
  const standIn = new StandIn(ctx)
  const turnFor = (agent: Agent, line: string, command: Command): Turn => {
    const isHeadless = isInTerminal(swarm)
    if (command.name !== 'run' && command.name !== 'resume') return answer(swarm, agent, command, isHeadless)
    return isHeadless ? jobs.inHeadless(agent, line, command) : jobs.inGui(agent, line, command)
  }
  const guide = ctx.on('agent/pre-step', async ({ agent, messages }, next) => {
    const decision = await next()
    const typed = messages.filter(({ source }) => source.kind === 'user').map(({ content }) => textOf(content))
    if (decision.kind !== 'enter' || typed.length === 0 || agent.session.header.origin === 'subagent') return decision
    const line = typed.at(-1) ?? ''
    const command = swarm.core.ask((engine) => parseCommand(engine, line))
    if (command && command.name !== 'task') standIn.play(agent, line.trim(), turnFor(agent, line, command))
    else standIn.leave(agent)
    return { ...decision, messages: [...decision.messages, ...guidance(swarm, agent, typed)] }
  })
  return [guide, ...standIn.listen()]
}

async function* answer(swarm: Swarm, agent: Agent, command: Command, isHeadless: boolean): Turn {
  const text = await perform(swarm, agent, command).catch((error) => {
    if (isHeadless) exitWith(REFUSED)
    return sayWhy(swarm, error)
  })
  return isHeadless ? text : verbatim(text)
}

function guidance(swarm: Swarm, agent: Agent, typed: string[]): Message[] {
  const told = eventsOf(agent.session)
    .flatMap(({ type, data }) => (type === 'user/message' ? [data] : []))
    .findLast(({ source }) => source.kind === SOURCE && source.form === 'instructions')
  const instruction = swarm.core.ask((engine) =>
    modeInstruction(engine, [...typedCommandsOf(agent), ...typed], told && textOf(told.content)),
  )
  return instruction ? [message(instruction, { kind: SOURCE, form: 'instructions' })] : []
}
