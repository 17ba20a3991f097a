import type { Call, Described, Needs, Question } from '../../generated/core.js'
import schemas from '../../generated/schemas.json' with { type: 'json' }
import { catalogOf, modelOf } from '../dsh/catalog.ts'
import { limitsOf, providersOf } from '../dsh/children.ts'
import { blocks, codeOf, describe } from '../dsh/messages.ts'
import { rootOf, workspaceOf } from '../dsh/sessions.ts'
import type { Agent, Context, Tool, ToolCall } from '../dsh/types.ts'
import { type HeldRun, newRunId, type Store } from '../store/store.ts'
import type { Swarm } from '../swarm.ts'
import { callerOf, textOutput } from './tool.ts'

export function batchTool(ctx: Context, swarm: Swarm, described: Described): Tool {
  const digests = new WeakMap<ToolCall, string>()
  return {
    ...described,
    parameters: schemas.batch,
    output: textOutput,
    async execute(args, call) {
      const digest = await swarm.track(runBatch(ctx, swarm, args, call))
      digests.set(call, digest)
      return digest
    },
    // After Stop, DSH replaces a tool's value with "aborted". The lead must still get the finished answers.
    finalizeContent(call, { isError }) {
      const digest = digests.get(call)
      return isError && digest && call.signal.aborted ? blocks(digest) : undefined
    },
  }
}

async function runBatch(ctx: Context, swarm: Swarm, args: unknown, toolCall: ToolCall) {
  const { core, drives } = swarm
  const lead = callerOf(toolCall)
  const store = swarm.stores.of(workspaceOf(lead))
  const needs = core.ask((host) => host.needs(args))
  const call = await describeCall(ctx, lead, args, toolCall, needs)

  let run = needs.run && store.has(needs.run) ? hold(swarm, store, needs.run) : undefined
  try {
    const journals = (run ? [run.read()] : await store.mentioning(needs.phrases)).map((stored) => stored.journal)
    const question = core.ask((host) => host.check(call, journals))
    if (question) await confirm(ctx, lead, question, toolCall.signal)
    run ??= hold(swarm, store, call.newRun)
    const crash = await drives.drive(lead, run, call, journals, toolCall.signal)
    const digest = await drives.report(run)
    if (crash) throw new Error(`${crash}\n${digest}`)
    return digest
  } finally {
    if (run?.journal.isEmpty) store.discard(run)
    else if (run) store.release(run)
  }
}

async function describeCall(ctx: Context, lead: Agent, args: unknown, call: ToolCall, needs: Needs): Promise<Call> {
  return {
    arguments: args,
    caller: {
      session: lead.id,
      root: rootOf(ctx, lead).id,
      callId: call.rootCallId ?? call.callId,
      workspace: workspaceOf(lead),
      depth: lead.session.header.delegationDepth ?? 0,
      model: modelOf(lead),
    },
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
