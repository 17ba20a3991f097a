// The buttons of a run card and of a team.

import { randomUUID } from 'node:crypto'
import { openBatch } from '../batches.ts'
import { describe } from '../dsh/messages.ts'
import { wake } from '../dsh/sessions.ts'
import { Refusal } from './http.ts'
import type { Order } from './protocol.ts'
import type { Scope } from './scope.ts'

/** The runs that a card has reopened, by id. */
const reopened = new Map<string, AbortController>()

export async function obey(scope: Scope, order: Partial<Record<keyof Order, unknown>>) {
  const { core, drives, teams } = scope.swarm
  const { id } = await scope.get(order.run)
  const drive = drives.find(id)
  const action = core.ask((host) => host.action(id, drive !== undefined, order.control))
  if ('refuse' in action) throw new Refusal(action.refuse.status, action.refuse.reason)
  if ('reviveTeams' in action) return teams.revive(await leadOf(scope))
  if ('reopen' in action) return reopen(scope, id, action.reopen.only)
  if (action.control === 'cancel') reopened.get(id)?.abort()
  if (drive !== undefined) core.send({ controlled: { drive, control: action.control } })
}

async function leadOf({ swarm, session }: Scope) {
  const lead = await wake(swarm.ctx, session)
  if (!lead) throw new Refusal(409, 'Send this session a message first, to wake it.')
  return lead
}

async function reopen(scope: Scope, run: string, only?: number[]) {
  const { swarm } = scope
  const { core, background, ctx } = swarm
  const stop = new AbortController()
  try {
    const lead = await leadOf(scope)
    const callId = core.ask((host) => host.cardCall(randomUUID()))
    const { digest } = await openBatch(swarm, { lead, callId, args: { resume_run: run }, only, signal: stop.signal })
    reopened.set(run, stop)
    void digest
      .catch((error) => `Error: ${describe(error)}`)
      .then((result) => {
        reopened.delete(run)
        const notice = core.ask((host) => host.cardNotice(run, result))
        background.tell(lead, notice, stop.signal.aborted)
      })
      .catch((error) => ctx.logger.warn(`swarm: ${describe(error)}`))
  } catch (error) {
    throw new Refusal(409, describe(error))
  }
}
