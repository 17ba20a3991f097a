// The buttons of a run card and of a team.

import { randomUUID } from 'node:crypto'
import { actionOf, cardCall, cardNotice } from '../../generated/core.js'
import { openBatch } from '../batches.ts'
import { saveJob } from '../commands/save.ts'
import { describe } from '../dsh/messages.ts'
import { wake } from '../dsh/sessions.ts'
import { HttpError } from './http.ts'
import type { ControlRequest, SavedJob } from './protocol.ts'
import type { Scope } from './scope.ts'

/** The runs that a card has reopened, by id. */
const reopened = new Map<string, AbortController>()

export async function applyControl(scope: Scope, request: Partial<Record<keyof ControlRequest, unknown>>) {
  const { core, runs, teams } = scope.swarm
  const id = await scope.require(request.run)
  const run = runs.find(id)
  const action = core.ask(() => actionOf(id, run !== undefined, request.control))
  if ('refuse' in action) throw new HttpError(action.refuse.status, action.refuse.reason)
  if ('resumeTeam' in action) {
    const { message } = action.resumeTeam
    const isUnknown = message && !(await scope.store.fold(id)).addressee(undefined, message.to)
    if (isUnknown) throw new HttpError(404, 'The team has no such role, or is terminated.')
    return teams.resume(await leadOf(scope), id, message)
  }
  if ('reopen' in action) return reopen(scope, id, action.reopen.only)
  if (action.control === 'cancel') reopened.get(id)?.abort()
  if (run !== undefined) core.send({ controlled: { run, control: action.control } })
}

export async function saveAsJob(scope: Scope, run: unknown, command?: string): Promise<SavedJob> {
  const [id, lead] = [await scope.require(run), await leadOf(scope)]
  const file = await saveJob(scope.swarm, lead, id).catch((error) => {
    throw new HttpError(409, describe(error))
  })
  return { file, command: command && `/${command} run ${file}` }
}

export async function leadOf({ swarm, session }: Scope) {
  const lead = await wake(swarm.ctx, session)
  if (!lead) throw new HttpError(409, 'Send this session a message first, to wake it.')
  return lead
}

async function reopen(scope: Scope, run: string, only?: number[]) {
  const { swarm } = scope
  const { core, background, ctx } = swarm
  const stop = new AbortController()
  try {
    const lead = await leadOf(scope)
    const callId = core.ask(() => cardCall(randomUUID()))
    const { digest } = await openBatch(swarm, { lead, callId, args: { resume_run: run }, only, signal: stop.signal })
    reopened.set(run, stop)
    void digest
      .catch((error) => `Error: ${describe(error)}`)
      .then((result) => {
        reopened.delete(run)
        const notice = core.ask(() => cardNotice(run, result))
        background.tell(lead, notice, stop.signal.aborted)
      })
      .catch((error) => ctx.logger.warn(`swarm: ${describe(error)}`))
  } catch (error) {
    throw new HttpError(409, describe(error))
  }
}
