import { relative, resolve, sep } from 'node:path'
import { changedFiles } from '../../generated/core.js'
import type { Core } from '../core.ts'
import { workspaceOf } from '../dsh/sessions.ts'
import type { Context } from '../dsh/types.ts'
import { Workspace } from '../files/workspace.ts'

export const noteChangedFiles = (ctx: Context, core: Core) =>
  ctx.on('tools/result', ({ agent, name, arguments: args }, { isError }) => {
    if (!agent || isError) return
    for (const given of core.ask((engine) => changedFiles(engine, agent.id, name, args))) {
      const path = relative(workspaceOf(agent), resolve(new Workspace(ctx, agent).cwd, given)).replaceAll(sep, '/')
      core.send({ fileChanged: { agent: agent.id, path } })
    }
  })
