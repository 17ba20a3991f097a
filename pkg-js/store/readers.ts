// The folds of stored runs. Each journal is folded once, a piece at a time, and after that only as far as it has grown.

import { setImmediate as nextTurn } from 'node:timers/promises'
import { type Export, StoredRun } from '../../generated/core.js'
import type { Core } from '../core.ts'
import { type JournalFile, linesFrom } from './journal.ts'

const KEPT = 12

export class Readers {
  readonly #core: () => Core
  /** The one used last is last. One that is dropped is freed once nothing uses it. */
  readonly #runs = new Map<string, StoredRun>()

  constructor(core: () => Core) {
    this.#core = core
  }

  async read(id: string, file: JournalFile) {
    for (;;) {
      const { run, hasMore } = this.step(id, file)
      if (!hasMore) return run
      await nextTurn()
    }
  }

  /** Folds one more piece. */
  step(id: string, file: JournalFile) {
    return this.#core().ask(() => {
      const known = this.#runs.get(id)
      const run = this.keep(id, known && (known.position ?? Infinity) <= file.size ? known : new StoredRun(id, file))
      const from = run.position ?? 0
      const { lines, hasMore } = linesFrom(file, from)
      run.push(lines)
      return { run, hasMore: hasMore && run.position !== undefined }
    })
  }

  keep(id: string, run: StoredRun) {
    this.#runs.delete(id)
    if (this.#runs.set(id, run).size > KEPT) this.#runs.delete([...this.#runs.keys()][0])
    return run
  }

  /** After a crash of the core, which took the folds with it. */
  clear() {
    this.#runs.clear()
  }
}

/** The pieces of a results file or an output file. DSH gets a turn between any two. */
export async function* piecesOf(core: Core, begin: () => Export) {
  const file = core.ask(begin)
  for (let piece = core.ask(() => file.nextPiece()); piece; piece = core.ask(() => file.nextPiece())) {
    yield piece
    await nextTurn()
  }
}
