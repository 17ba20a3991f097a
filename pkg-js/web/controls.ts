// The buttons of a run card and of a team.

import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { actionOf, type Changes, cardCall, cardNotice, hasWork, nextName } from '../../generated/core.js'
import { openBatch, type Request } from '../batches.ts'
import { saveJob } from '../commands/save.ts'
import { describe } from '../dsh/messages.ts'
import { wake } from '../dsh/sessions.ts'
import { OutputTaken } from '../files/output-file.ts'
import type { Swarm } from '../swarm.ts'
import { conflict, HttpError } from './http.ts'
import type { ControlRequest, SavedJob } from './protocol.ts'
import type { Scope } from './scope.ts'

/** How long a run that has just closed may take to write its files. */
const CLOSING_MS = 3000
const MOST_OUTPUT_NAMES = 20

/** The runs that a card has reopened, by id. */
const reopened = new Map<string, AbortController>()

export async function applyControl(scope: Scope, request: Partial<Record<keyof ControlRequest, unknown>>) {
  const { core, runs, teams } = scope.swarm
  const id = await scope.require(request.run)
  const run = runs.find(id)
  const action = core.ask(() => actionOf(id, run !== undefined, request.control))
  if ('refuse' in action)
    throw new HttpError(action.refuse.status, action.refuse.reason, action.refuse.status === 409 ? 'ended' : undefined)
  if ('resumeTeam' in action) {
    const { message } = action.resumeTeam
    const isUnknown = message && !(await scope.store.fold(id)).addressee(undefined, message.to)
    if (isUnknown) throw new HttpError(404, 'The team has no such role, or is terminated.', 'noRole')
    return teams.resume(await leadOf(scope), id, action.resumeTeam)
  }
  if ('reopen' in action) return reopen(scope, id, action.reopen.changes, action.reopen.only)
  if (action.control === 'cancel') reopened.get(id)?.abort()
  if (run !== undefined) core.send({ controlled: { run, control: action.control } })
}

export async function saveAsJob(scope: Scope, run: unknown, command?: string): Promise<SavedJob> {
  const [id, lead] = [await scope.require(run), await leadOf(scope)]
  const file = await saveJob(scope.swarm, lead, id).catch((error) => {
    throw conflict(error)
  })
  return { file, command: command && `/${command} run ${file}` }
}

export async function leadOf({ swarm, session }: Scope) {
  const lead = await wake(swarm.ctx, session)
  if (!lead) throw new HttpError(409, 'Send this session a message first, to wake it.', 'asleep')
  return lead
}

async function reopen(scope: Scope, run: string, changes: Changes, only?: number[]) {
  const { swarm, store } = scope
  const { core, background, ctx } = swarm
  const stop = new AbortController()
  const lead = await leadOf(scope)
  for (const end = Date.now() + CLOSING_MS; store.isActive(run); await sleep(50))
    if (Date.now() > end) throw new HttpError(409, 'The run is running already.', 'runBusy')
  const stored = await store.fold(run)
  if (!core.ask(() => hasWork(stored, only && Uint32Array.from(only))))
    throw new HttpError(409, 'Nothing is left to run.', 'done')
  try {
    const callId = core.ask(() => cardCall(randomUUID()))
    const { digest } = await sparingOutput(swarm, {
      lead,
      callId,
      args: { ...changes, resume_run: run },
      only,
      signal: stop.signal,
    })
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
    throw conflict(error)
  }
}

/** An output file that the user has changed stays as it is, and the run goes on in the next free name. */
async function sparingOutput(swarm: Swarm, request: Request & { args: object }, tries = MOST_OUTPUT_NAMES) {
  try {
    return await openBatch(swarm, request)
  } catch (error) {
    if (!(error instanceof OutputTaken) || tries === 0) throw error
    const args = { ...request.args, output_file: swarm.core.ask(() => nextName(error.path)) }
    return sparingOutput(swarm, { ...request, args }, tries - 1)
  }
}
