// The lead's mail from its teams. It is fetched as a step begins, not pushed into DSH's inbox, which Stop and a crash
// both empty. Each delivery names how far it goes, so the lead's own log says what the lead has read.

import type { LeadRecord, Payload } from '../../generated/core.js'
import { deliver } from '../dsh/inbox.ts'
import { describe, message, SOURCE } from '../dsh/messages.ts'
import { eventsOf, lostCallOf } from '../dsh/sessions.ts'
import type { Agent, Context, Disposer } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'

const MAIL = { kind: SOURCE, form: 'notice', summary: 'Messages from the team' }

export function recordOf({ session }: Agent, team: string): LeadRecord {
  const last = eventsOf(session).findLast((event) => event.type === 'user/message' && event.data.source.team === team)
  return {
    readThrough: (last?.type === 'user/message' && last.data.source.through) || 0,
    lostCall: lostCallOf(session),
  }
}

/** Makes the lead take a step. The message itself is dropped from that step. */
export function wake({ drives, background }: Swarm, { drive }: Payload<'wake'>) {
  const lead = drives.get(drive)?.lead
  if (lead && background.isLive(lead)) deliver(lead, 'steer', message(MAIL.summary, { ...MAIL, bell: true }))
}

export function deliverMail(ctx: Context, { core, teams }: Swarm): Disposer[] {
  const revived = new WeakSet<Agent>()
  const control = (session: string, control: 'cancel' | 'unload') => {
    for (const { drive } of teams.of(session)) core.send({ controlled: { drive, control } })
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
      const mail = teams.of(agent.id).flatMap(({ id, drive }) => {
        const found = core.ask((host) => host.mail(drive))
        if (!found) core.send({ leadStepped: { drive, through: undefined } })
        return found ? [message(found.text, { ...MAIL, team: id, through: found.through })] : []
      })
      return { ...decision, messages: [...decision.messages.filter(({ source }) => !source.bell), ...mail] }
    }),
    ctx.on('session/event', ({ id }, { type, data }) => {
      if (type === 'turn/end' && data.reason.reason?.kind === 'user') control(id, 'cancel')
      const team = type === 'user/message' && data.source.team && teams.of(id).find((it) => it.id === data.source.team)
      if (team) core.send({ leadStepped: { drive: team.drive, through: data.source.through } })
    }),
    ctx.on('agent/disposed', ({ agent }) => control(agent.id, 'unload')),
  ]
}
