import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import type { Script } from '../tests/model/types.ts'
import type { Host } from '../tests/rig/hosts.ts'
import { isLead, roleOf, toolResultsOf } from '../tests/rig/scripts.ts'
import { Web } from '../tests/rig/web.ts'
import { pathOf, reader, survey } from './scripted.ts'
import { role, teamSteps } from './team.ts'

/** One file in this many fails, once, so that there is something to retry. */
const FAILS_EVERY = 30

const CLOSING = 'The card has every answer, and Conversation Flow has the team. I am a script, and can say no more.'

/** Starts DSH with an empty session, which the first page will show. `begin` starts the run in it. */
export async function stage(host: Host, files: Record<string, string>, title?: string) {
  const { items, batch, preface, options } = survey(host, files, title)
  const doomed = new Set(items.filter((_, index) => index % FAILS_EVERY === 2))
  const read = reader(() => 1000 + Math.random() * 3000)
  const script: Script = (request) => {
    if (isLead(request)) return [batch, ...teamSteps][request.step] ?? CLOSING
    if (roleOf(request)) return role(request)
    const fails = toolResultsOf(request).length > 0 && doomed.delete(pathOf(request))
    return fails ? 'TASK FAILED: This failure is scripted, and a retry will succeed.' : read(request)
  }
  const sessionId = `session-${randomUUID()}`
  const plugins = [join(import.meta.dirname, 'landing.mjs')]
  const dsh = await new Web(host, { ...options, script, plugins, env: { SWARM_DEMO_SESSION: sessionId } }).open()
  await dsh.api.session('create', { sessionId, workspaceId: await dsh.prepareGui() })
  const begin = () =>
    dsh.api.session('prompt', {
      sessionId,
      mode: 'queue',
      content: [{ type: 'text', text: title ?? 'Survey the source files.' }],
    })
  return { dsh, preface, begin }
}

export async function guiDemo(host: Host, files: Record<string, string>, opensBrowser: boolean) {
  const { dsh, preface, begin } = await stage(host, files)
  console.log(`${preface}A few tasks fail once, for you to retry. Then a team meets, in the Conversation Flow tab.
Each new session runs both again.

  ${dsh.url}

The run begins when that page opens. Ctrl-C ends the demo and removes its files.`)
  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open'
  // Without a desktop there is no opener, and the printed address has to do.
  if (opensBrowser) spawn(opener, [dsh.url], { stdio: 'ignore', detached: true }).on('error', () => {})
  await dsh.until(() => dsh.process.stdout.includes('swarm-demo: visited'), Infinity)
  await begin()
  const { stderr } = await dsh.process.exited
  throw new Error(`DSH exited:\n${stderr}`)
}
