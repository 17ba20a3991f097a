// The names that the batch tool may have, and those that it has had.

import { mkdir, readdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import schemas from '../../generated/schemas.json' with { type: 'json' }
import type { Context } from './types.ts'

export const USUAL_NAME = schemas.settings.properties.toolName.default

/** A preset gives these to an agent when that is made, so they cannot always be looked up beforehand. */
const STOCK =
  `ask_user_question bash create_goal edit exit_plan_mode get_goal glob grep interrupt_agent job_kill job_list
  job_output list_agents pwsh ralph read read_image report run_code send_message skill str_replace_editor subagent
  subagent_fork todo_write update_goal web_fetch web_search workflow write`.split(/\s+/)

const OUR_OTHERS = ['swarm_results', ...[...schemas.team, ...schemas.role].map(({ name }) => name)]

/** Whether a tool other than ours, which is now called `own`, has this name. */
export function isTaken(ctx: Context, name: string, own?: string) {
  if (name === own || name === USUAL_NAME) return false
  const [tools, agents] = [ctx.get('tools'), ctx.get('agents')?.list() ?? []]
  return [...STOCK, ...OUR_OTHERS].includes(name) || [undefined, ...agents].some((agent) => tools?.get?.(name, agent))
}

const folderOf = (ctx: Context) => ctx.get('dshHomePath')?.('swarm', 'tool-names')

/** A session's log has each call under the name of its day, and its card is found by that name. */
export async function rememberName(ctx: Context, name: string) {
  const folder = name === USUAL_NAME ? undefined : folderOf(ctx)
  if (!folder) return
  await mkdir(folder, { recursive: true, mode: 0o700 })
  await writeFile(join(folder, name), '')
}

export async function namesSoFar(ctx: Context, own: string) {
  const former = await readdir(folderOf(ctx) ?? '').catch(() => [])
  return [...new Set([own, USUAL_NAME, ...former])].filter((name) => !isTaken(ctx, name, own)).sort()
}
