// The worktrees of one workspace. A worker's edits are always in its worktree, on its branch, or in the user's files:
// they leave one place only after they have reached the next.

import { existsSync, readdirSync } from 'node:fs'
import { cp, mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { Edits } from '../../generated/core.js'
import { lock } from '../store/lock.ts'
import { apply, changesBetween, obstacles } from './apply.ts'
import { fields, line } from './git.ts'
import type { Repository } from './repository.ts'

/** Names the merge that is being written to the user's files. */
const INTENT = 'merging.json'

const branchOf = (key: string) => `swarm/${key}`

/** A task's key is `<run id>-<index>`. Work on the user's files is done one step at a time. */
export class Worktrees {
  readonly #repository: Repository
  readonly #folder: string
  readonly #ignored: string
  readonly #locks = new Map<string, () => void>()
  readonly #queues = new Map<string, Promise<unknown>>()

  constructor(repository: Repository, store: string) {
    this.#repository = repository
    this.#folder = join(store, 'worktrees')
    this.#ignored = join(store, 'ignored')
  }

  /** Whether a crash may have left something in this store. It costs no git command. */
  static needSweeping(store: string) {
    return (
      existsSync(join(store, 'git', INTENT)) ||
      (existsSync(join(store, 'worktrees')) && readdirSync(join(store, 'worktrees')).length > 0)
    )
  }

  refresh() {
    return this.#inTurn('', () => this.#repository.prepare())
  }

  /** A commit of the user's present working state. */
  base() {
    return this.#inTurn('', async () => {
      const repository = this.#repository
      return repository.commit(
        await this.#snapshot(),
        await repository.resolve('HEAD'),
        'The working state at the start of a swarm',
      )
    })
  }

  /** Gives the worker's directory. A task that has edits already gets them back. */
  checkout(key: string, base: () => Promise<string>) {
    return this.#inTurn(key, async () => {
      const repository = this.#repository
      const { home, folder, index, baseFile, admin } = this.#paths(key)
      if (!(await this.#hold(key))) throw new Error('its worktree is in use by another process')
      if (!existsSync(baseFile)) {
        const saved = await repository.resolve(`refs/heads/${branchOf(key)}`)
        const from = (saved && (await repository.resolve(`${saved}^`))) ?? (await base())
        await this.#link(key, from)
        await repository.git(['read-tree', '--reset', '-u', saved ?? from], { folder, index })
        await cp(index, join(admin, 'index'), { preserveTimestamps: true })
        await moveInto(join(this.#ignored, key), folder)
        await writeFile(join(home, 'draft'), from)
        await rename(join(home, 'draft'), baseFile)
      }
      await mkdir(join(folder, repository.prefix), { recursive: true })
      return join(folder, repository.prefix)
    })
  }

  /** Puts a task's edits on its branch and removes its worktree. */
  collect(key: string): Promise<Edits> {
    return this.#inTurn(key, async () => {
      const { home, baseFile, admin } = this.#paths(key)
      if (existsSync(home) && (await this.#hold(key))) {
        try {
          if (existsSync(baseFile)) await this.#save(key)
          await rm(baseFile, { force: true })
          await remove(home, admin)
        } finally {
          this.#locks.get(key)?.()
          this.#locks.delete(key)
        }
      }
      const commit = await this.#repository.resolve(`refs/heads/${branchOf(key)}`)
      const changes = commit ? await changesBetween(this.#repository, `${commit}^`, commit) : []
      const ignored = existsSync(join(this.#ignored, key)) ? join(this.#ignored, key) : undefined
      return { files: changes.map(({ path }) => path).sort(), branch: commit ? branchOf(key) : undefined, ignored }
    })
  }

  /** Merges a task's branch into the user's files, whole or not at all. Gives the paths that conflict. */
  merge(key: string, root: string) {
    return this.#inTurn('', async () => {
      const repository = this.#repository
      await this.#finishMerge()
      const theirs = await repository.resolve(`refs/heads/${branchOf(key)}`)
      if (!theirs) return []
      const present = await this.#snapshot()
      const ours = await repository.commit(present, `${theirs}^`, 'The working state')
      const asked = ['merge-tree', '--write-tree', '-z', '--name-only', '--no-messages', ours, theirs]
      const result = await repository.git(asked, undefined, { allow: [1] })
      const [merged, ...conflicts] = fields(result)
      if (result.code !== 0) return conflicts.length > 0 ? conflicts : ['.']
      const blocked = await obstacles(repository, await changesBetween(repository, present, merged), root)
      if (blocked.length > 0) return blocked
      await writeFile(this.#intent, JSON.stringify({ key, present, merged, root }))
      return this.#finishMerge()
    })
  }

  /** Tidies up after a crash: finishes a merge that was begun, and collects the worktrees that no process holds. */
  async sweep() {
    await this.#inTurn('', () => this.#finishMerge())
    const entries = existsSync(this.#folder) ? await readdir(this.#folder, { withFileTypes: true }) : []
    for (const { name } of entries.filter((entry) => entry.isDirectory() && !this.#locks.has(entry.name)))
      await this.collect(name)
  }

  /** Makes an empty worktree. `git worktree add` fails whenever it finds another one half made, or half removed. */
  async #link(key: string, head: string) {
    const { home, folder, admin } = this.#paths(key)
    const draft = join(home, 'admin')
    await remove(folder, admin)
    await Promise.all([folder, draft].map((path) => mkdir(path, { recursive: true })))
    for (const [name, text] of Object.entries({ HEAD: head, commondir: '../..', gitdir: join(folder, '.git') }))
      await writeFile(join(draft, name), `${text}\n`)
    await move(draft, admin)
    await writeFile(join(folder, '.git'), `gitdir: ${admin}\n`)
  }

  /** A file that the user has edited since the merge began is left as it is, and the branch is kept. */
  async #finishMerge() {
    const text = await readFile(this.#intent, 'utf8').catch(() => '')
    if (!text.endsWith('}')) return []
    const { key, present, merged, root } = JSON.parse(text)
    const changes = await changesBetween(this.#repository, present, merged)
    const blocked = await obstacles(this.#repository, changes, root)
    try {
      await apply(
        this.#repository,
        changes.filter(({ path }) => !blocked.includes(path)),
      )
      if (blocked.length === 0) await this.#repository.setBranch(branchOf(key))
    } finally {
      await rm(this.#intent, { force: true })
    }
    return blocked
  }

  async #save(key: string) {
    const repository = this.#repository
    const { folder, index, baseFile } = this.#paths(key)
    const list = (...flags: string[]) =>
      repository.git(['ls-files', '-z', '--exclude-standard', ...flags], { folder, index })
    // A process that was killed may have left it, and the lock on the worktree makes it ours.
    await rm(`${index}.lock`, { force: true })
    const [base, others] = [await readFile(baseFile, 'utf8'), await list('--others')]
    const tree = await repository.treeOf(
      { folder, index },
      Buffer.concat([(await list('--cached')).output, others.output]),
    )
    const isChanged = tree !== line(await repository.git(['rev-parse', `${base}^{tree}`]))
    await repository.setBranch(
      branchOf(key),
      isChanged ? await repository.commit(tree, base, `The edits of ${key}`) : undefined,
    )
    // Git stores nothing from a repository inside the worktree, which it lists as a folder, nor from a submodule's.
    const submodules = fields(await list('--stage')).flatMap((entry) => entry.match(/^160000 .*?\t(.*)/s)?.[1] ?? [])
    const unstored = [
      ...fields(await list('--others', '--ignored')),
      ...fields(others).filter((path) => path.endsWith('/')),
      ...submodules.filter((path) => readdirSync(join(folder, path)).length > 0),
    ]
    for (const path of unstored) await move(join(folder, path), join(this.#ignored, key, path))
  }

  async #snapshot() {
    const index = join(this.#repository.privateDir, 'working-state')
    const mine = `${index}.${process.pid}`
    // The copy keeps its time, by which git knows which files may have changed within the same tick.
    await cp(index, mine, { preserveTimestamps: true }).catch(() => rm(mine, { force: true }))
    const tree = await this.#repository.snapshot(mine)
    await rename(mine, index).catch(() => 'An empty repository has no index.')
    return tree
  }

  get #intent() {
    return join(this.#repository.privateDir, INTENT)
  }

  #paths(key: string) {
    const home = join(this.#folder, key)
    const admin = join(this.#repository.privateDir, 'worktrees', key)
    return { home, admin, folder: join(home, key), index: join(home, 'index'), baseFile: join(home, 'base') }
  }

  async #hold(key: string) {
    if (this.#locks.has(key)) return true
    await mkdir(this.#paths(key).home, { recursive: true, mode: 0o700 })
    const unlock = lock(join(this.#paths(key).home, 'lock'))
    return Boolean(unlock && this.#locks.set(key, unlock))
  }

  /** The key '' stands for the user's files. */
  #inTurn<T>(key: string, step: () => Promise<T>) {
    const done = (this.#queues.get(key) ?? Promise.resolve()).then(step)
    const settled: Promise<unknown> = Promise.allSettled([done]).then(
      () => this.#queues.get(key) === settled && this.#queues.delete(key),
    )
    this.#queues.set(key, settled)
    return done
  }
}

const remove = (...folders: string[]) => Promise.all(folders.map((path) => rm(path, { recursive: true, force: true })))

async function move(from: string, to: string) {
  await mkdir(dirname(to), { recursive: true, mode: 0o700 })
  await rename(from, to)
}

async function moveInto(from: string, to: string) {
  const entries = existsSync(from) ? await readdir(from, { recursive: true, withFileTypes: true }) : []
  for (const { parentPath, name } of entries.filter((entry) => !entry.isDirectory())) {
    await move(join(parentPath, name), join(to, parentPath.slice(from.length), name))
  }
  await remove(from)
}
