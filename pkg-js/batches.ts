// From a call to its digest: gathers what the core needs to know, locks the run, opens it and reports.

import { setImmediate as nextTurn } from 'node:timers/promises'
import {
  BatchCall,
  type Call,
  type Check,
  type Engine,
  hostError,
  type Needs,
  type RunHandle,
} from '../generated/core.js'
import { describeCall } from './dsh/calls.ts'
import { askUser } from './dsh/questions.ts'
import { workspaceOf } from './dsh/sessions.ts'
import type { Agent } from './dsh/types.ts'
import { reserve } from './files/output-file.ts'
import { readRows } from './files/tables.ts'
import { Workspace } from './files/workspace.ts'
import type { Owner } from './isolation.ts'
import { type OnReport, report } from './report.ts'
import { newRunId } from './store/store.ts'
import type { Swarm } from './swarm.ts'

const PLAN_LINES_PER_TURN = 8

export interface Request {
  lead: Agent
  /** The id of the tool call, or any other id for a request from the GUI. */
  callId: string
  args: unknown
  /** With `resume_run`: runs only these of its unfinished tasks. */
  only?: number[]
  /** The user made the call, with `/swarm run`. */
  isJob?: boolean
  onReport?: OnReport
  /** Cancels the run, or with the reason `cutOff` or `unload` pauses it. */
  signal: AbortSignal
}

export interface Batch {
  runId: string
  /** Whether the call should return at once. */
  inBackground: boolean
  digest: Promise<string>
}

/** Resolves once the run is under way. A refusal is thrown. */
export async function openBatch(swarm: Swarm, request: Request): Promise<Batch> {
  const { ctx, core, runs } = swarm
  const { lead, callId, args, only, isJob = false, onReport, signal } = request
  const store = swarm.stores.of(workspaceOf(lead))
  const batch = core.ask(() => new BatchCall(args))
  const { run: runId, agents } = core.ask((engine) => batch.needs(engine))
  if (runId) await swarm.stores.refuseIfElsewhere(store, runId)
  let taken = runId && store.has(runId) ? store.take(runId) : undefined
  try {
    const resumed = taken && (await store.read(taken.id))
    for await (const run of resumed ? [resumed] : store.withWorkers(agents)) core.ask(() => batch.add(run))
    const needs = core.ask((engine) => batch.needs(engine))
    await checkSchemas(needs.schemas)
    const described = await describeCall(ctx, lead, callId, null, { ...needs, newRun: newRunId() })
    const call = { ...described, only, isJob, ...(await readItems(swarm, request, batch, needs)) }
    const { checks, output, inBackground } = core.ask((engine) => batch.plan(engine, call))
    taken ??= store.take(call.newRun)
    const held = taken
    for (const check of checks) {
      if (!('output' in check)) await pass(swarm, { lead, held }, signal, batch, check)
      else if (output) await reserve(core, new Workspace(ctx, lead), store, output, needs.file)
    }
    const nextLine = () => core.ask(() => batch.nextPlanLine())
    for (let line = nextLine(), count = 1; line; line = nextLine(), count++) {
      held.journal.append(line)
      if (count % PLAN_LINES_PER_TURN === 0) await nextTurn()
    }
    const enter = (engine: Engine, handle: RunHandle) => engine.open(Date.now(), handle, batch, store.file(held.id))
    const digest = runs.open({ lead, store, held }, enter, signal).closed.then(async (crash) => {
      const text = await report(swarm, { lead, store, held, onReport }, output)
      if (crash) throw new Error(`${crash}\n${text}`)
      return text
    })
    return { runId: held.id, inBackground, digest: swarm.track(digest.finally(() => store.release(held))) }
  } catch (error) {
    await swarm.isolation.finish(taken && { lead, held: taken })
    if (taken) store.release(taken)
    throw error
  }
}

/** Throws why the call may not start. */
async function pass(
  { ctx, core, isolation, checks }: Swarm,
  run: Owner,
  signal: AbortSignal,
  batch: BatchCall,
  check: Exclude<Check, { output: unknown }>,
) {
  if ('repository' in check) await isolation.require(run)
  else if ('commands' in check) await checks.permit(run, check.commands, signal)
  else if ('baseline' in check) {
    const result = await checks.baseline(run, check.baseline, signal)
    core.ask(() => batch.judgeBaseline(result))
  } else {
    const answer = await askUser(ctx, run.lead, check.consent.question, signal)
    core.ask(() => batch.requireConsent(answer))
  }
}

async function checkSchemas(schemas: Needs['schemas']) {
  for (const [parameter, schema] of schemas) {
    const problem = await (await import('./validator.ts')).problemOf(schema)
    if (problem) throw hostError({ badSchema: { parameter, problem } })
  }
}

async function readItems(
  { ctx, core }: Swarm,
  { lead, signal }: Request,
  batch: BatchCall,
  needs: Needs,
): Promise<Partial<Call>> {
  const { file: name, columns, maxItems } = needs
  if (name) {
    const file = await new Workspace(ctx, lead).readItems(name, needs.maxBytes, signal)
    for (const piece of await readRows(core, { name, file, columns, maxItems }, signal)) {
      core.ask(() => batch.addRows(piece))
      await nextTurn()
    }
  }
  if (!needs.glob) return {}
  const { glob } = await import('./files/glob.ts')
  return { globbed: await glob(new Workspace(ctx, lead), needs.glob, maxItems + 1, signal) }
}
