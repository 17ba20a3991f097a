// From a call to its digest: gathers what the core needs to know, locks the run, drives it and reports.

import type { Call, Needs, Question } from '../generated/core.js'
import { catalogOf, modelOf } from './dsh/catalog.ts'
import { limitsOf, providersOf } from './dsh/children.ts'
import { codeOf, describe } from './dsh/messages.ts'
import { rootOf, workspaceOf } from './dsh/sessions.ts'
import type { Agent, Context } from './dsh/types.ts'
import { type HeldRun, newRunId, type Store } from './store/store.ts'
import type { Swarm } from './swarm.ts'

export interface Request {
  lead: Agent
  /** The id of the tool call, or any other id for a request from the GUI. */
  callId: string
  args: unknown
  /** With `resume_run`: runs only these of its unfinished tasks. */
  only?: number[]
  /** Cancels the run. */
  signal: AbortSignal
}

export interface Batch {
  runId: string
  digest: Promise<string>
}

/** Resolves once the run is under way. A refusal is thrown. */
export async function openBatch(ctx: Context, swarm: Swarm, request: Request): Promise<Batch> {
  const { core, drives } = swarm
  const { lead, args, signal } = request
  const store = swarm.stores.of(workspaceOf(lead))
  const needs = core.ask((host) => host.needs(args))
  const call = await describeCall(ctx, request, needs)
  const finish = async (run: HeldRun, closed: Promise<string | undefined>) => {
    try {
      const crash = await closed
      const digest = await drives.report(run)
      if (crash) throw new Error(`${crash}\n${digest}`)
      return digest
    } finally {
      store.release(run)
    }
  }

  let run = needs.run && store.has(needs.run) ? hold(swarm, store, needs.run) : undefined
  try {
    const journals = (run ? [run.read()] : await store.mentioning(needs.phrases)).map((stored) => stored.journal)
    const question = core.ask((host) => host.check(call, journals))
    if (question) await confirm(ctx, lead, question, signal)
    run ??= hold(swarm, store, call.newRun)
    return { runId: run.id, digest: swarm.track(finish(run, drives.open(lead, run, call, journals, signal))) }
  } catch (error) {
    if (run) store.release(run)
    throw error
  }
}

async function describeCall(ctx: Context, { lead, callId, args, only }: Request, needs: Needs): Promise<Call> {
  return {
    arguments: args,
    caller: {
      session: lead.id,
      root: rootOf(ctx, lead).id,
      callId,
      workspace: workspaceOf(lead),
      depth: lead.session.header.delegationDepth ?? 0,
      model: modelOf(lead),
    },
    only,
    newRun: newRunId(),
    time: new Date().toISOString(),
    subagentProviders: providersOf(ctx.subagents, needs.providers),
    catalog: needs.catalog ? await catalogOf(ctx.llm) : [],
    limits: limitsOf(ctx.subagents),
  }
}

function hold({ core }: Swarm, store: Store, id: string) {
  let run: HeldRun | undefined
  try {
    run = store.hold(id)
  } catch (error) {
    throw new Error(`Nothing was started, because runs cannot be stored in ${store.folder}: ${describe(error)}`)
  }
  if (!run) throw new Error(core.ask((host) => host.busyRun(id)))
  return run
}

async function confirm(ctx: Context, agent: Agent, { text, yes, no, refusal }: Question, signal: AbortSignal) {
  const questions = [{ id: 'swarm', question: text, options: [{ label: yes }, { label: no }] }]
  const reply = await ctx
    .get('userQuestions')
    ?.ask({ agent, signal, questions })
    .catch((error) => (codeOf(error) === 'NO_PROVIDER' ? undefined : { answers: [] }))
  const answer = reply?.answers[0]
  if (!reply || answer?.selected.includes(yes)) return
  throw new Error(answer?.custom ? `${refusal} They wrote: ${answer.custom}` : refusal)
}
