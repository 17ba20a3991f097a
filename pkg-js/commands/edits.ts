// /swarm diff, undo and apply, which the card's buttons share.

import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { MergeOutcome, Reply } from '../../generated/core.js'
import { workspaceOf } from '../dsh/sessions.ts'
import type { Agent } from '../dsh/types.ts'
import { Workspace } from '../files/workspace.ts'
import type { Task } from '../git/changes.ts'
import type { Worktrees } from '../git/worktrees.ts'
import type { Swarm } from '../swarm.ts'
import { refusal, runNamed } from './replies.ts'

/** A longer diff is shown in part, and saved whole. */
export const LONGEST_DIFF = 200_000

async function editsOf(swarm: Swarm, agent: Agent, run: string, index: number | undefined) {
  const stored = await runNamed(swarm, agent, run)
  const { rows, worktrees, changed } = swarm.core.ask(() => stored.edited(index))
  if (index !== undefined && index >= rows) throw refusal(swarm, { noSuchTask: { run, index, rows } })
  const tasks = worktrees.map(([index, key]): Task => ({ key, run, index }))
  /** The files of the shared tree that changed by other means than the steps at these paths. */
  const others = (paths: string[], prefix: string) => changed.filter((path) => !paths.includes(prefix + path))
  return { tasks, others }
}

export async function diff(swarm: Swarm, agent: Agent, run: string): Promise<Reply> {
  const { tasks, others } = await editsOf(swarm, agent, run, undefined)
  return swarm.isolation.review(workspaceOf(agent), async (worktrees) => {
    const { known, patch } = await worktrees.diff(run, tasks)
    const whole =
      patch.length > LONGEST_DIFF ? join(swarm.stores.of(workspaceOf(agent)).folder, run, 'run.patch') : undefined
    if (whole) await writeFile(whole, patch, { mode: 0o600 })
    const shown = patch.toString('utf8', 0, LONGEST_DIFF)
    return { diff: { run, patch: shown, whole, others: others(known, worktrees.prefix) } }
  })
}

export const undo = (swarm: Swarm, agent: Agent, run: string, index: number | undefined) =>
  change(swarm, agent, run, index, async (worktrees, { tasks, others }) => {
    const { files, known, patch, ...outcome } = await worktrees.undo(run, tasks, index)
    requireWritten(swarm, outcome, (files) => ({ undoOverlaps: { files } }))
    return { undone: { files, patch, others: others(known, worktrees.prefix) } }
  })

export const apply = (swarm: Swarm, agent: Agent, run: string, index: number) =>
  change(swarm, agent, run, index, async (worktrees, { tasks }) => {
    const task = tasks.find((task) => task.index === index)
    const outcome = task && (await worktrees.force(task))
    if (!outcome) throw refusal(swarm, { nothingToApply: { run, index } })
    requireWritten(swarm, outcome, (files) => ({ unwritable: { files } }))
    return { applied: { files: outcome.files, marked: outcome.marked } }
  })

function requireWritten(swarm: Swarm, { conflicts, problem }: MergeOutcome, word: (files: string[]) => Reply) {
  if (problem) throw new Error(problem)
  if (conflicts.length > 0) throw refusal(swarm, word(conflicts))
}

/** Holds the run's lock meanwhile, and then brings its rows up to date. */
async function change(
  swarm: Swarm,
  agent: Agent,
  run: string,
  index: number | undefined,
  action: (worktrees: Worktrees, edits: Awaited<ReturnType<typeof editsOf>>) => Promise<Reply>,
) {
  const { core, isolation } = swarm
  const store = swarm.stores.of(workspaceOf(agent))
  if (new Workspace(swarm.ctx, agent).isReadOnly) throw refusal(swarm, 'readOnly')
  await isolation.sweep(agent)
  const edits = await editsOf(swarm, agent, run, index)
  if (store.isActive(run)) throw refusal(swarm, { stillRunning: { run } })
  const held = store.take(run)
  const done = isolation.review(workspaceOf(agent), (worktrees) =>
    action(worktrees, edits).finally(async () => {
      const stored = await store.fold(run)
      for (const task of edits.tasks) {
        const now = worktrees.editsOf(task)
        const line = now && (now.is_undone || !now.patch) && core.ask(() => stored.amendmentLine(task.index, now))
        if (line) held.journal.append(line)
      }
      await held.journal.sync()
    }),
  )
  return swarm.track(done.finally(() => store.release(held)))
}
