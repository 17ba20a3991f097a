// What a run leaves when it closes: its results file, its output file and the lead's digest.

import { type Files, type Output, outputFailedLine, outputLine, type Saved, type StoredRun } from '../generated/core.js'
import type { Core } from './core.ts'
import { describe } from './dsh/messages.ts'
import type { Context } from './dsh/types.ts'
import { gather, OutputTaken, reserve, writeOutput } from './files/output-file.ts'
import { Workspace } from './files/workspace.ts'
import type { ActiveRun } from './runs.ts'
import { piecesOf } from './store/readers.ts'
import { jsonOf } from './words/refusal.ts'

export type OnReport = (run: StoredRun, files: Files) => void

type Closed = Pick<ActiveRun, 'lead' | 'store' | 'held'> & { onReport?: OnReport }

const failed = (error: unknown): Saved => ({ failed: describe(error) })

const saved = (writing: Promise<string>) => writing.then((at): Saved => ({ at }), failed)

/** It begins once the journal is on disk, so nothing is reported that could still be lost. */
export async function report({ ctx, core }: { ctx: Context; core: Core }, closed: Closed, output: Output | undefined) {
  const { lead, store, held } = closed
  const { journal } = held
  if (journal.problem) journal.retry()
  await journal.sync()
  const run = await store.fold(held.id)
  /** The run is still locked, so another reader may have taken one that the core's crash cut off for a live one. */
  const ended = (): StoredRun => {
    run.setAttended(false)
    return run
  }
  const write = async (output: Output) => {
    const workspace = new Workspace(ctx, lead)
    const ofSample = core.ask(() => run.sampleOutput())
    try {
      if (ofSample) await reserve(core, workspace, store, ofSample)
    } catch (error) {
      if (error instanceof OutputTaken) return undefined
      throw error
    }
    const pieces = piecesOf(core, () => ended().outputFile(output.path))
    const { content, sha256 } = await gather(output.path, pieces)
    // Journalled first, so that a crash cannot leave a file of ours that a resume takes for the user's.
    journal.append(core.ask(() => outputLine(Date.now(), sha256)))
    return writeOutput(core, workspace, ofSample ?? output, content)
  }
  let refusal: string | undefined
  const unwritten = (error: unknown) => {
    refusal = jsonOf(error)
    return failed(error)
  }
  const changed = core.ask(() => run.changedList())
  if (changed) await held.write('changed.txt', changed).catch(() => 'The journal has it.')
  const results = core.ask(() => ended().resultsFile())
  const files = {
    results: journal.problem
      ? { failed: journal.problem }
      : await saved(
          held.write(
            'results.jsonl',
            piecesOf(core, () => results),
          ),
        ),
    counts: core.ask(() => results.counts()),
    output: output && (await write(output).then((at) => (at === undefined ? undefined : { at }), unwritten)),
  }
  const { failed: problem } = Object(output && (files.output ?? { failed: 'A finished file exists there.' }))
  if (!files.output) refusal = JSON.stringify({ outputTaken: output?.path })
  if (problem) journal.append(core.ask(() => outputFailedLine(Date.now(), problem, refusal)))
  closed.onReport?.(ended(), files)
  return core.ask((engine) => ended().digest(engine, files))
}
