// From a call to its digest: gathers what the core needs to know, locks the run, drives it and reports.

import { type Call, hindered, type Needs, type Output, type Saved } from '../generated/core.js'
import { now } from './core.ts'
import { describeCall } from './dsh/calls.ts'
import { describe } from './dsh/messages.ts'
import { askUser } from './dsh/questions.ts'
import { workspaceOf } from './dsh/sessions.ts'
import type { Agent, Context } from './dsh/types.ts'
import { claim, sha256, writeOutput } from './files/output-file.ts'
import { Workspace } from './files/workspace.ts'
import { type HeldRun, newRunId } from './store/store.ts'
import type { Swarm } from './swarm.ts'

export interface Request {
  lead: Agent
  /** The id of the tool call, or any other id for a request from the GUI. */
  callId: string
  args: unknown
  /** With `resume_run`: runs only these of its unfinished tasks. */
  only?: number[]
  /** Cancels the run, or with the reason `cutOff` pauses it. */
  signal: AbortSignal
}

export interface Batch {
  runId: string
  digest: Promise<string>
}

/** Resolves once the run is under way. A refusal is thrown. */
export async function openBatch(swarm: Swarm, request: Request): Promise<Batch> {
  const { ctx, core, drives } = swarm
  const { lead, callId, args, only, signal } = request
  const store = swarm.stores.of(workspaceOf(lead))
  const needs = core.ask((host) => host.needs(args))
  await checkSchemas(needs.schemas)
  const described = await describeCall(ctx, lead, callId, args, { ...needs, newRun: newRunId() })
  const call = { ...described, only, ...(await readItems(ctx, request, needs)) }

  let run = needs.run && store.has(needs.run) ? store.take(needs.run) : undefined
  try {
    const journals = (run ? [run.read()] : await store.mentioning(needs.phrases)).map((stored) => stored.journal)
    const { confirmation, output, isolated } = core.ask((host) => host.check(call, journals))
    if (output) await claim(core, new Workspace(ctx, lead), output)
    if (isolated) await swarm.isolation.require(lead)
    if (confirmation) {
      const answer = await askUser(ctx, lead, confirmation.question, signal)
      core.ask((host) => host.requireConsent(confirmation.tasks, answer))
    }
    run ??= store.take(call.newRun)
    const held = run
    const { closed } = drives.open(lead, held, (host, drive) => host.open(now(), drive, call, journals), request)
    const digest = closed.then(async (crash) => {
      const text = await report(swarm, lead, held, output)
      if (crash) throw new Error(`${crash}\n${text}`)
      return text
    })
    return { runId: held.id, digest: swarm.track(digest.finally(() => store.release(held))) }
  } catch (error) {
    if (run) store.release(run)
    throw error
  }
}

async function checkSchemas(schemas: string[]) {
  for (const schema of schemas) {
    const badSchema = await (await import('./validator.ts')).problemOf(schema)
    if (badSchema) throw hindered({ badSchema })
  }
}

async function readItems(ctx: Context, { lead, signal }: Request, needs: Needs): Promise<Partial<Call>> {
  if (needs.file) return { itemsFile: await new Workspace(ctx, lead).readItems(needs.file, needs.maxBytes, signal) }
  if (!needs.glob) return {}
  const { glob } = await import('./files/glob.ts')
  return { globbed: await glob(new Workspace(ctx, lead), needs.glob, needs.maxFiles, signal) }
}

const saved = (writing: Promise<string>): Promise<Saved> =>
  writing.then(
    (at) => ({ at }),
    (error) => ({ failed: describe(error) }),
  )

/** All is made from the journal once that is on disk, so nothing is reported that could still be lost. */
async function report({ ctx, core }: Swarm, lead: Agent, run: HeldRun, output: Output | undefined) {
  const { journal } = run
  if (journal.problem) journal.retry()
  await journal.sync()
  const stored = { ...run.read(), isAttended: false }
  const write = async (output: Output) => {
    const content = core.ask((host) => host.outputFile(stored, output.path))
    // Journalled first, so that a crash cannot leave a file of ours that a resume takes for the user's.
    journal.append(core.ask((host) => host.outputLine(now(), sha256(content))))
    return writeOutput(core, new Workspace(ctx, lead), output, content)
  }
  const files = {
    results: journal.problem
      ? { failed: journal.problem }
      : await saved(run.writeResults(core.ask((host) => host.resultsFile(stored)))),
    output: output && (await saved(write(output))),
  }
  return core.ask((host) => host.digest(stored, files))
}
