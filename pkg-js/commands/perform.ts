// What each /swarm command does, in the GUI and in headless alike.

import { type Command, isModeOn, type Reply, runsInStatus } from '../../generated/core.js'
import { reportGaps } from '../dsh/features.ts'
import { typedCommandsOf, workspaceOf } from '../dsh/sessions.ts'
import type { Agent } from '../dsh/types.ts'
import { clean, diskUse } from '../store/clean.ts'
import type { Swarm } from '../swarm.ts'
import { apply, diff, undo } from './edits.ts'
import { say } from './replies.ts'
import { saveJob } from './save.ts'

/** These need a turn of the lead: a task for its model, and a job for its tool call. */
export const needsTurn = ({ name }: Command) => name === 'task' || name === 'run' || name === 'resume'

/** Gives the words for the user. What it throws is shown as a refusal, with exit code 2 in headless. */
export async function perform(swarm: Swarm, agent: Agent, command: Command): Promise<string> {
  const store = swarm.stores.of(workspaceOf(agent))
  const reply = (reply: Reply) => say(swarm, reply)
  switch (command.name) {
    case 'on':
      return reply('modeOn')
    case 'off':
      return reply('modeOff')
    case 'task':
      return reply('taskStarted')
    case 'run':
    case 'resume':
      return reply('jobStarted')
    case 'save':
      return reply({ saved: { run: command.run, file: await saveJob(swarm, agent, command.run, command.file) } })
    case 'diff':
      return reply(await diff(swarm, agent, command.run))
    case 'undo':
      return reply(await undo(swarm, agent, command.run, command.index ?? undefined))
    case 'apply':
      return reply(await apply(swarm, agent, command.run, command.index))
    case 'clean':
      return reply({ cleaned: await clean(swarm.core, store, command.days) })
    case 'status': {
      const [{ runs, total }, bytes] = await Promise.all([store.list(0, runsInStatus()), diskUse(store.folder)])
      const status = swarm.core.ask((engine) => ({
        isOn: isModeOn(engine, typedCommandsOf(agent)),
        runs: runs.map((run) => run.entry()),
      }))
      const text = reply({ status: { ...status, total, bytes, folder: store.folder } })
      return [text, reportGaps(swarm.ctx, agent)].filter(Boolean).join('\n\n')
    }
  }
}
