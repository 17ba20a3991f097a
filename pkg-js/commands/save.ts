import type { Agent } from '../dsh/types.ts'
import { Workspace } from '../files/workspace.ts'
import type { Swarm } from '../swarm.ts'
import { refusal, runNamed } from './replies.ts'

/** Writes a run's arguments to a new file, and gives its name. Without one, a free name is made from its description. */
export async function saveJob(swarm: Swarm, agent: Agent, id: string, named?: string) {
  const workspace = new Workspace(swarm.ctx, agent)
  const run = await runNamed(swarm, agent, id)
  const json = swarm.core.ask(() => run.jobArguments())
  if (!json) throw refusal(swarm, { unsavable: { run: id } })
  if (workspace.isReadOnly) throw refusal(swarm, 'readOnly')
  const { jobText } = await import('./job-file.ts')
  for (let attempt = 1; ; attempt++) {
    const file = named ?? swarm.core.ask(() => run.jobFileName(attempt))
    const target = await workspace.resolve(file)
    if (!(await workspace.holds(target))) throw refusal(swarm, { outsideWorkspace: { file } })
    if (!(await workspace.fs.stat(target))) {
      const text = jobText(swarm, file, JSON.parse(json))
      await workspace.fs.writeText(target, text, { kind: 'createIfAbsent' }, undefined, workspace.policy)
      return file
    }
    if (named) throw refusal(swarm, { fileExists: { file } })
  }
}
