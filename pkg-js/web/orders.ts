// The buttons of a run card and of a team.

import { randomUUID } from 'node:crypto'
import { openBatch } from '../batches.ts'
import { describe } from '../dsh/messages.ts'
import { wake } from '../dsh/sessions.ts'
import { teamPrefix } from '../teams/teams.ts'
import { Refusal } from './http.ts'
import type { Order } from './protocol.ts'
import type { Scope } from './scope.ts'

/** The runs that a card has reopened, by id. */
const reopened = new Map<string, AbortController>()

const isIndex = (value: unknown) => typeof value === 'number' && value >>> 0 === value

/** The core takes an event that it cannot read for a fault of its own, and restarts. */
function checked(control: unknown): Order['control'] {
  if (control === 'cancel' || control === 'suspend' || control === 'unsuspend' || control === 'resume') return control
  const { stopTask, retry } = Object(control)
  if (isIndex(stopTask)) return { stopTask }
  if (Array.isArray(retry) && retry.length > 0 && retry.every(isIndex)) return { retry }
  throw new Refusal(400, 'There is no such control.')
}

export async function obey(scope: Scope, order: Partial<Record<keyof Order, unknown>>) {
  const { core, drives } = scope.swarm
  const control = checked(order.control)
  const { id } = await scope.get(order.run)
  if (id.startsWith(teamPrefix(scope.session))) {
    if (control !== 'resume') throw new Refusal(400, 'A team has no such control.')
    return scope.swarm.teams.revive(await leadOf(scope))
  }
  const drive = drives.find(id)
  if (drive !== undefined) {
    if (control === 'cancel') reopened.get(id)?.abort()
    return core.send({ controlled: { drive, control: control === 'resume' ? 'unsuspend' : control } })
  }
  if (control === 'resume') return reopen(scope, id)
  if (typeof control === 'object' && 'retry' in control) return reopen(scope, id, control.retry)
  throw new Refusal(409, 'The run is not running here.')
}

async function leadOf({ swarm, session }: Scope) {
  const lead = await wake(swarm.ctx, session)
  if (!lead) throw new Refusal(409, 'Send this session a message first, to wake it.')
  return lead
}

async function reopen(scope: Scope, run: string, only?: number[]) {
  const { swarm } = scope
  const stop = new AbortController()
  try {
    const lead = await leadOf(scope)
    const request = { lead, callId: `gui-${randomUUID()}`, args: { resume_run: run }, only, signal: stop.signal }
    const { digest } = await openBatch(swarm.ctx, swarm, request)
    reopened.set(run, stop)
    void digest
      .catch((error) => `Error: ${describe(error)}`)
      .then((text) => {
        reopened.delete(run)
        swarm.background.tell(lead, `The user ran more of ${run} from its card.\n${text}`, stop.signal.aborted)
      })
      .catch((error) => swarm.ctx.logger.warn(`swarm: ${describe(error)}`))
  } catch (error) {
    throw new Refusal(409, describe(error))
  }
}
