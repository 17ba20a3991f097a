// What a run leaves when it closes: its results file, its output file and the lead's digest.

import { type Files, type Output, outputLine, type Saved, type StoredRun } from '../generated/core.js'
import type { Core } from './core.ts'
import { describe } from './dsh/messages.ts'
import type { Context } from './dsh/types.ts'
import { gather, writeOutput } from './files/output-file.ts'
import { Workspace } from './files/workspace.ts'
import type { ActiveRun } from './runs.ts'
import { piecesOf } from './store/readers.ts'

export type OnReport = (run: StoredRun, files: Files) => void

type Closed = Pick<ActiveRun, 'lead' | 'store' | 'held'> & { onReport?: OnReport }

const saved = (writing: Promise<string>): Promise<Saved> =>
  writing.then(
    (at) => ({ at }),
    (error) => ({ failed: describe(error) }),
  )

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
    const { content, sha256 } = await gather(piecesOf(core, () => ended().outputFile(output.path)))
    // Journalled first, so that a crash cannot leave a file of ours that a resume takes for the user's.
    journal.append(core.ask(() => outputLine(Date.now(), sha256)))
    return writeOutput(core, new Workspace(ctx, lead), output, content)
  }
  const changed = core.ask(() => run.changedList())
  if (changed) await held.write('changed.txt', changed).catch(() => 'The journal has it.')
  const files = {
    results: journal.problem
      ? { failed: journal.problem }
      : await saved(
          held.write(
            'results.jsonl',
            piecesOf(core, () => ended().resultsFile()),
          ),
        ),
    output: output && (await saved(write(output))),
  }
  closed.onReport?.(ended(), files)
  return core.ask((engine) => ended().digest(engine, files))
}
