import { appendFileSync, close, fdatasync, openSync, readFileSync, readSync, truncateSync } from 'node:fs'
import { promisify } from 'node:util'
import { describe } from '../dsh/messages.ts'

const syncToDisk = promisify(fdatasync)

/** A journal file, open for its one writer. Lines that the disk refuses stay in memory until it takes them. */
export class Journal {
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
    this.#size = readFileSync(path).lastIndexOf('\n') + 1
    // A new line must not be glued to one that a crash tore.
    this.#dropTornLine()
  }

  get isEmpty() {
    return this.#size === 0 && this.#unwritten.length === 0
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

  read() {
    return Buffer.concat([readFileSync(this.#path).subarray(0, this.#size), ...this.#unwritten])
  }

  /** What follows the first `offset` bytes, without reading those. */
  since(offset: number) {
    if (this.#isClosed) return this.read().subarray(offset)
    const written = Buffer.alloc(Math.max(this.#size - offset, 0))
    readSync(this.#file, written, { position: offset })
    return Buffer.concat([written, Buffer.concat(this.#unwritten).subarray(Math.max(offset - this.#size, 0))])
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
