import { hostError, type ItemFile } from '../../generated/core.js'
import { workspaceOf } from '../dsh/sessions.ts'
import type { Agent, Context, FileSystem, FileTarget } from '../dsh/types.ts'

/** An agent's files, through DSH's file service, so that they are the ones that its own tools see. */
export class Workspace {
  readonly fs: FileSystem
  readonly cwd: string
  readonly #ctx: Context
  readonly #agent: Agent

  constructor(ctx: Context, agent: Agent) {
    const fs = ctx.get('fs')
    if (!fs) throw hostError('noFileService')
    this.fs = fs
    this.cwd = ctx.get('workingDirectory')?.get(agent.session) ?? workspaceOf(agent)
    this.#ctx = ctx
    this.#agent = agent
  }

  /** Read anew each time: the user may change it during a run. */
  get policy() {
    return this.#ctx.get('sandboxPolicy')?.resolve({ session: this.#agent.session })
  }

  get isReadOnly() {
    return this.policy?.mode === 'read-only'
  }

  async readItems(path: string, maxBytes: number, signal: AbortSignal): Promise<ItemFile> {
    const target = await this.resolve(path)
    const info = await this.fs.stat(target)
    if (info?.type !== 'file') throw hostError({ notAFile: { path, cwd: this.cwd } })
    if ((info.size ?? 0) > maxBytes) throw hostError({ tooLarge: path })
    const { region } = new Intl.Locale(Intl.DateTimeFormat().resolvedOptions().locale).maximize()
    return { bytes: await this.fs.readBytes(target, signal, maxBytes), region }
  }

  resolve(path: string) {
    return this.fs.resolve(path, { cwd: this.cwd })
  }

  async holds(target: FileTarget) {
    return this.fs.contains(await this.resolve(workspaceOf(this.#agent)), target)
  }
}
