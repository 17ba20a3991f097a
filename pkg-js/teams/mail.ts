// The lead's mail from its teams. It is fetched as a step begins, not pushed into DSH's inbox, which Stop and a crash
// both empty. Each delivery names how far it goes, so the lead's own log says what the lead has read.

import type { Payload } from '../../generated/core.js'
import { deliver } from '../dsh/inbox.ts'
import { inUserLanguage } from '../dsh/language.ts'
import { describe, message, SOURCE } from '../dsh/messages.ts'
import type { Agent, Context, Disposer } from '../dsh/types.ts'
import type { TeamServices, Teams } from './teams.ts'

/** DSH shows the summary to the user. */
const SUMMARY = { en: 'Messages from the team', zh: '来自团队的消息' }
const mailSource = () => ({ kind: SOURCE, form: 'notice', summary: inUserLanguage(SUMMARY) })

/** Makes the lead take a step. The message itself is dropped from that step. */
export function wake({ runs, background }: TeamServices, { run }: Payload<'wake'>) {
  const lead = runs.get(run)?.lead
  if (lead && background.isLive(lead)) deliver(lead, 'steer', message(SUMMARY.en, { ...mailSource(), bell: true }))
}

export function deliverMail(ctx: Context, { core, teams }: TeamServices & { teams: Teams }): Disposer[] {
  const revived = new WeakSet<Agent>()
  const control = (session: string, control: 'cancel' | 'unload') => {
    for (const { run } of teams.of(session)) core.send({ controlled: { run, control } })
  }
  return [
    ctx.on('agent/pre-step', async ({ agent, messages, step }, next) => {
      const decision = await next()
      // DSH begins an empty turn for a notice that we withdrew. That must not become a request.
      const isEmptyTurn = step === 1 && messages.length === 0
      if (decision.kind !== 'enter' || isEmptyTurn || agent.session.header.origin === 'subagent') return decision
      if (!revived.has(agent)) {
        revived.add(agent)
        await teams.revive(agent).catch((error) => ctx.logger.warn(`swarm: ${describe(error)}`))
      }
      const mail = teams.of(agent.id).flatMap(({ id, run }) => {
        const found = core.ask((engine) => engine.mail(run))
        if (!found) core.send({ leadStepped: { run, through: undefined } })
        return found ? [message(found.text, { ...mailSource(), team: id, through: found.through })] : []
      })
      return { ...decision, messages: [...decision.messages.filter(({ source }) => !source.bell), ...mail] }
    }),
    ctx.on('session/event', ({ id }, { type, data }) => {
      if (type === 'turn/end' && data.reason.reason?.kind === 'user') control(id, 'cancel')
      const team = type === 'user/message' && data.source.team && teams.of(id).find((it) => it.id === data.source.team)
      if (team) core.send({ leadStepped: { run: team.run, through: data.source.through } })
    }),
    ctx.on('agent/disposed', ({ agent }) => control(agent.id, 'unload')),
  ]
}
