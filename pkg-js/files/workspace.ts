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
    if (!fs) throw new Error('This DSH has no file service. Send the items in a list, and no output_file.')
    this.fs = fs
    this.cwd = ctx.get('workingDirectory')?.get(agent.session) ?? workspaceOf(agent)
    this.#ctx = ctx
    this.#agent = agent
  }

  /** Read anew each time: the user may change it during a run. */
  get policy() {
    return this.#ctx.get('sandboxPolicy')?.resolve({ session: this.#agent.session })
  }

  resolve(path: string) {
    return this.fs.resolve(path, { cwd: this.cwd })
  }

  async holds(target: FileTarget) {
    return this.fs.contains(await this.resolve(workspaceOf(this.#agent)), target)
  }
}
