// Takes in what release 0.1.0 left of a task: a `swarm/*` branch, a worktree, or a merge that it had half written.

import { basename, dirname, join } from 'node:path'
import type { Changes } from './changes.ts'
import { readText, remove } from './disk.ts'
import { line } from './git.ts'
import { listRefs, type Repository } from './repository.ts'
import type { Snapshots } from './snapshots.ts'
import type { Worktree } from './worktree.ts'

/** Copies a commit's tree out of the user's repository. */
async function copyTree(snapshots: Snapshots, commit: string) {
  const env = { GIT_OBJECT_DIRECTORY: join(snapshots.repository.commonDir, 'objects') }
  const tree = line(await snapshots.git(['rev-parse', '--verify', `${commit}^{tree}`], undefined, { env }))
  const asked = ['pack-objects', '--revs', '--stdout', '--window=0', '--quiet']
  const pack = await snapshots.git(asked, undefined, { env, input: `${tree}\n` })
  await snapshots.git(['unpack-objects', '-q'], undefined, { input: pack.output })
  return tree
}

/** The commit of each `swarm/*` branch, by its task's key. */
export async function findBranches(repository: Repository) {
  const found = `${await listRefs(repository)}`.matchAll(/^(\w+) refs\/heads\/swarm\/(.+)$/gm)
  return new Map([...found].map(([, commit, key]) => [key, commit]))
}

/** The branch itself is the user's to delete. */
export async function importBranch(snapshots: Snapshots, changes: Changes, store: string, key: string, commit: string) {
  if (changes.read(key)) return
  await changes.save(key, await copyTree(snapshots, `${commit}^`), await copyTree(snapshots, commit))
  // The files that such a merge had written need nothing: a three-way merge finds the change already in them.
  if (!readText(join(store, 'git/merging.json'))?.includes(`"${key}"`)) return
  for (const { path } of changes.read(key)?.files ?? [])
    await remove(join(snapshots.repository.top, dirname(path), `.${basename(path).slice(0, 60)}.swarm`))
}

export async function importWorktree(snapshots: Snapshots, changes: Changes, worktree: Worktree, key: string) {
  const marker = join(worktree.home, 'base')
  const commit = readText(marker)
  if (!commit) return
  const base = await copyTree(snapshots, commit)
  await Promise.all([worktree.index, `${worktree.index}.lock`].map(remove))
  await snapshots.git(['read-tree', base], worktree)
  await changes.save(key, base, await worktree.save())
  await remove(marker)
}
