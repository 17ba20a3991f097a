import { appendFileSync, close, closeSync, fdatasync, openSync, readSync, statSync, truncateSync } from 'node:fs'
import { promisify } from 'node:util'
import { describe } from '../dsh/messages.ts'

const syncToDisk = promisify(fdatasync)

const PIECE_BYTES = 512 * 1024
const LINE_FEED = 10

export interface JournalFile {
  readonly size: number
  /** Gives less at the end of the file. */
  read(offset: number, length: number): Buffer
}

/** A journal as the disk has it. It holds no descriptor, so it is safe to keep. */
export const onDisk = (path: string): JournalFile => ({
  get size() {
    return statSync(path, { throwIfNoEntry: false })?.size ?? 0
  },
  read(offset, length) {
    const [file, bytes] = [openSync(path, 'r'), Buffer.allocUnsafe(length)]
    try {
      return bytes.subarray(0, readSync(file, bytes, { position: offset }))
    } finally {
      closeSync(file)
    }
  },
})

/** The next piece of a journal, which holds a complete line if any is left. */
export function linesFrom(file: JournalFile, offset: number) {
  const left = file.size - offset
  for (let length = PIECE_BYTES; ; length *= 4) {
    const lines = left > 0 ? file.read(offset, Math.min(length, left)) : Buffer.alloc(0)
    if (length >= left || lines.includes(LINE_FEED)) return { lines, hasMore: length < left }
  }
}

/** The bytes up to the last line feed. */
function completeSize(file: JournalFile) {
  for (let end = file.size; end > 0; end -= PIECE_BYTES) {
    const from = Math.max(end - PIECE_BYTES, 0)
    const last = file.read(from, end - from).lastIndexOf(LINE_FEED)
    if (last >= 0) return from + last + 1
  }
  return 0
}

/** A journal file, open for its one writer. Lines that the disk refuses stay in memory until it takes them. */
export class Journal implements JournalFile {
  readonly #path: string
  readonly #file: number
  #size: number
  #unwritten: Buffer[] = []
  #syncing: Promise<void> = Promise.resolve()
  #isSyncQueued = false
  #isClosed = false
  /** Why the file lacks some lines, or may lose them. */
  problem: string | undefined

  constructor(path: string) {
    this.#path = path
    this.#file = openSync(path, 'a+', 0o600)
    this.#size = completeSize(onDisk(path))
    // A new line must not be glued to one that a crash tore.
    this.#dropTornLine()
  }

  get size() {
    return this.#unwritten.reduce((size, line) => size + line.length, this.#size)
  }

  /** Once this returns without a `problem`, the line survives the death of the process. */
  append(line: string) {
    this.#unwritten.push(Buffer.from(line))
    if (!this.problem) this.retry()
  }

  retry() {
    if (this.#isClosed) {
      this.problem ??= 'the swarm plugin was unloaded'
      return
    }
    const bytes = Buffer.concat(this.#unwritten)
    try {
      if (this.problem) this.#dropTornLine()
      appendFileSync(this.#file, bytes)
      this.#size += bytes.length
      this.#unwritten = []
      this.problem = undefined
    } catch (error) {
      this.problem = describe(error)
    }
  }

  /** Once this resolves, the lines so far survive a power cut too. Calls made meanwhile share one sync. */
  sync() {
    if (this.#isSyncQueued || this.#isClosed) return this.#syncing
    this.#isSyncQueued = true
    this.#syncing = this.#syncing.then(async () => {
      this.#isSyncQueued = false
      await syncToDisk(this.#file).catch((error) => {
        this.problem ??= describe(error)
      })
    })
    return this.#syncing
  }

  read(offset: number, length: number) {
    const written = onDisk(this.#path).read(offset, Math.max(Math.min(length, this.#size - offset), 0))
    if (written.length === length) return written
    const from = Math.max(offset - this.#size, 0)
    return Buffer.concat([written, Buffer.concat(this.#unwritten).subarray(from, from + length - written.length)])
  }

  /** The system gives the descriptor's number to the next file that is opened, so nothing may use it after this. */
  close() {
    if (this.#isClosed) return
    this.#isClosed = true
    void this.#syncing.then(() => close(this.#file, () => {}))
  }

  /** By path, because Windows refuses to truncate through a handle that was opened for appending. */
  #dropTornLine() {
    truncateSync(this.#path, this.#size)
  }
}
