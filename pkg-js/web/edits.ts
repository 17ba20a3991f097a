// A row's diff, and the card's buttons that take edits out and put them in.

import { apply, LONGEST_DIFF, undo } from '../commands/edits.ts'
import { leadOf } from './controls.ts'
import { conflict, HttpError } from './http.ts'
import type { Diff, EditsRequest } from './protocol.ts'
import type { Scope } from './scope.ts'

const indexOf = (given: unknown) => {
  if (!/^\d{1,9}$/.test(`${given}`)) throw new HttpError(404, 'The run has no such task.')
  return Number(given)
}

/** What the task has in the user's files, or else what its patch would put there. */
export async function diffOfRow(scope: Scope, query: URLSearchParams): Promise<Diff> {
  const { core, isolation } = scope.swarm
  const [run, index] = [await scope.require(query.get('run')), indexOf(query.get('task'))]
  const stored = await scope.store.fold(run)
  const own = core.ask(() => stored.edited(index)).worktrees.filter(([at]) => at === index)
  const tasks = own.map(([, key]) => ({ key, run, index }))
  return isolation.review(scope.workspace, async (worktrees) => {
    const { patch: landed } = await worktrees.diff(run, tasks, index)
    const patch = (tasks[0] && (await worktrees.unapplied(tasks[0]))) ?? landed
    const text = patch.toString('utf8', 0, LONGEST_DIFF)
    return { text, isCut: patch.length > LONGEST_DIFF, canUndo: landed.length > 0, canApply: patch !== landed }
  })
}

/** Gives the reply as data, which the card words in its own language. */
export async function changeEdits(
  scope: Scope,
  { run: given, action, task }: Partial<Record<keyof EditsRequest, unknown>>,
) {
  const run = await scope.require(given)
  if (action !== 'undo' && action !== 'apply') throw new HttpError(400, 'The action must be undo or apply.')
  const lead = await leadOf(scope)
  const done =
    action === 'apply'
      ? apply(scope.swarm, lead, run, indexOf(task))
      : undo(scope.swarm, lead, run, task === undefined ? undefined : indexOf(task))
  return done.catch((error) => Promise.reject(conflict(error)))
}
