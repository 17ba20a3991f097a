// Shell commands outlive a killed DSH. While an agent that has used the shell lives, a file in its run's folder says
// so. A file whose agent is gone therefore marks a crash, and a resume ends that agent's commands before it goes on.

import { rmSync, writeFileSync } from 'node:fs'
import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type Start, withCrashNote } from '../../generated/core.js'
import { describe } from '../dsh/messages.ts'
import type { Context } from '../dsh/types.ts'
import { endProcessesOf } from './processes.ts'

const MARKER = /^shell-(.+)\.txt$/

interface Orphan {
  file: string
  task: number
  command: string
  hasEnded: boolean
}

export class Orphans {
  readonly #ctx: Context
  /** By agent. */
  readonly #files = new Map<string, string>()
  /** By active run, so that all its workers share one search. */
  readonly #found = new WeakMap<object, Promise<Set<Orphan>>>()

  constructor(ctx: Context) {
    this.#ctx = ctx
  }

  record(agent: string, folder: string, task: number, command: string) {
    const file = join(folder, `shell-${agent}.txt`)
    this.#files.set(agent, file)
    this.#tolerate(() => writeFileSync(file, `${task}\n${command}`, { mode: 0o600 }))
  }

  forget(agent: string) {
    const file = this.#files.get(agent)
    this.#files.delete(agent)
    if (file) this.#tolerate(() => rmSync(file, { force: true }))
  }

  /** Waits until the run's orphans are ended, and gives the worker's prompt with a note on those of its own task. */
  async promptFor(active: { held: { folder: string } }, { task, prompt }: Start) {
    const found = this.#found.get(active) ?? this.#end(active.held.folder)
    this.#found.set(active, found)
    const orphans = await found
    const own = [...orphans].find((orphan) => orphan.task === task)
    if (prompt === undefined || !own) return prompt
    orphans.delete(own)
    this.#tolerate(() => rmSync(own.file, { force: true }))
    return withCrashNote(prompt, own.command, own.hasEnded)
  }

  async #end(folder: string) {
    const names = await readdir(folder).catch(() => [])
    const agents = names.flatMap((name) => name.match(MARKER)?.[1] ?? []).filter((id) => !this.#files.has(id))
    const hasEnded = agents.length === 0 || (await endProcessesOf(agents))
    const read = async (agent: string): Promise<Orphan> => {
      const file = join(folder, `shell-${agent}.txt`)
      const [task, ...lines] = (await readFile(file, 'utf8').catch(() => '')).split('\n')
      return { file, task: Number.parseInt(task, 10), command: lines.join('\n'), hasEnded }
    }
    return new Set(await Promise.all(agents.map(read)))
  }

  #tolerate(action: () => void) {
    try {
      action()
    } catch (error) {
      this.#ctx.logger.warn(`swarm: ${describe(error)}`)
    }
  }
}
