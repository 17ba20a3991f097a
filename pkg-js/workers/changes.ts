import { relative, resolve } from 'node:path'
import type { Core } from '../core.ts'
import { workspaceOf } from '../dsh/sessions.ts'
import type { Context } from '../dsh/types.ts'
import { Workspace } from '../files/workspace.ts'

export const noteChangedFiles = (ctx: Context, core: Core) =>
  ctx.on('tools/result', ({ agent, name, arguments: args }, { isError }) => {
    if (!agent || isError) return
    const given = core.ask((host) => (host.isMember(agent.id) ? host.changedFile(agent.id, name, args) : undefined))
    const path = given && relative(workspaceOf(agent), resolve(new Workspace(ctx, agent).cwd, given))
    if (path) core.send({ fileChanged: { agent: agent.id, path } })
  })
