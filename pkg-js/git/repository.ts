// The user's repository, and a private one beside the stored runs that shares its objects.
//
// A repository's configuration and attributes can name filters, merge drivers and hooks, and an agent may have written
// them. So every command that touches file contents runs in the private repository, with no configuration at all. Files
// pass through it byte for byte. In the user's own we only list files and set our branches.

import { existsSync } from 'node:fs'
import { copyFile, mkdir, realpath, writeFile } from 'node:fs/promises'
import { devNull } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { hindered } from '../../generated/core.js'
import { describe } from '../dsh/messages.ts'
import { fields, type GitOptions, line, runGit } from './git.ts'

const AS_THEY_ARE = '* -text -filter -ident -working-tree-encoding\n'
const AUTHOR = {
  GIT_AUTHOR_NAME: 'dsh-swarm-wasm',
  GIT_AUTHOR_EMAIL: '',
  GIT_COMMITTER_NAME: 'dsh-swarm-wasm',
  GIT_COMMITTER_EMAIL: '',
}

/** A folder of files, and the index that tracks it. */
export interface Checkout {
  folder: string
  index: string
}

export class Repository {
  /** The top of the user's working tree. */
  readonly top: string
  /** The workspace's path below that. */
  readonly prefix: string
  readonly privateDir: string
  readonly #commonDir: string
  readonly #excludesFile: string

  private constructor(top: string, prefix: string, commonDir: string, privateDir: string, excludesFile: string) {
    this.top = top
    this.prefix = prefix
    this.#commonDir = commonDir
    this.privateDir = privateDir
    this.#excludesFile = excludesFile
  }

  static async open(workspace: string, privateDir: string) {
    const cwd = await realpath(workspace)
    const asked = ['rev-parse', '--path-format=absolute', '--show-toplevel', '--git-common-dir']
    const [top, commonDir] = await runGit(asked, { cwd }).then(
      (result) => line(result).split('\n'),
      (error) => Promise.reject(hindered({ noRepository: describe(error) })),
    )
    const excludes = line(await runGit(['config', '--path', 'core.excludesFile'], { cwd, allow: [1] }))
    return new Repository(top, relative(top, cwd), commonDir, privateDir, excludes)
  }

  /** Runs in the private repository. */
  git(args: string[], checkout?: Checkout, options: Partial<GitOptions> = {}) {
    const excludes = this.#excludesFile ? ['-c', `core.excludesFile=${this.#excludesFile}`] : []
    const env = {
      ...AUTHOR,
      ...this.#unconfigured,
      GIT_OBJECT_DIRECTORY: join(this.#commonDir, 'objects'),
      ...(checkout && { GIT_WORK_TREE: checkout.folder, GIT_INDEX_FILE: checkout.index }),
    }
    return runGit([...excludes, ...args], { cwd: checkout?.folder ?? this.privateDir, env, ...options })
  }

  /** The tree of these files as they are now. A listed file that is gone is left out. */
  async treeOf(checkout: Checkout, paths: Buffer) {
    await this.git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], checkout, { input: paths })
    return line(await this.git(['write-tree'], checkout))
  }

  /** The user's working state: tracked and untracked files, committed or not. `index` makes a repeat quick. */
  async snapshot(index: string) {
    const checkout = { folder: this.top, index }
    const known = await this.git(['ls-files', '-z'], checkout)
    const present = await runGit(['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: this.top })
    const paths = new Set([...fields(known), ...fields(present)])
    return this.treeOf(checkout, Buffer.from([...paths].map((path) => `${path}\0`).join('')))
  }

  async commit(tree: string, parent: string | undefined, message: string) {
    return line(await this.git(['commit-tree', tree, ...(parent ? ['-p', parent] : []), '-m', message]))
  }

  /** What a name means in the user's repository. */
  async resolve(name: string) {
    return line(await runGit(['rev-parse', '--quiet', '--verify', name], { cwd: this.top, allow: [1] })) || undefined
  }

  /** Without a commit, deletes the branch. */
  async setBranch(branch: string, commit?: string) {
    // Newer releases of git also take hooks from the configuration, where core.hooksPath does not reach them.
    const named = await runGit(['config', '-z', '--name-only', '--get-regexp', '^hook\\..*\\.command$'], {
      cwd: this.top,
      allow: [1],
    })
    const settings = fields(named).flatMap((key, at) => [
      [`GIT_CONFIG_KEY_${at}`, key.replace(/command$/, 'enabled')],
      [`GIT_CONFIG_VALUE_${at}`, 'false'],
    ])
    const env = { ...AUTHOR, ...Object.fromEntries(settings), GIT_CONFIG_COUNT: `${settings.length / 2}` }
    const ref = `refs/heads/${branch}`
    await runGit(['update-ref', '--no-deref', ...(commit ? [ref, commit] : ['-d', ref])], { cwd: this.top, env })
  }

  get #unconfigured() {
    return { GIT_DIR: this.privateDir, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' }
  }

  /** A worker's own git commands see the user's history and branches, but cannot change them. */
  async prepare() {
    const format = line(await runGit(['rev-parse', '--show-object-format'], { cwd: this.top }))
    await mkdir(this.privateDir, { recursive: true, mode: 0o700 })
    const options = { cwd: this.privateDir, env: this.#unconfigured }
    if (!existsSync(join(this.privateDir, 'refs')))
      await runGit(['init', '--bare', '--template=', `--object-format=${format}`], options)
    const refs = await runGit(
      ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/tags', 'refs/remotes'],
      { cwd: this.top },
    )
    const own = {
      'objects/info/alternates': join(this.#commonDir, 'objects'),
      'info/attributes': AS_THEY_ARE,
      'packed-refs': refs.output,
    }
    for (const [name, content] of Object.entries(own)) {
      await mkdir(dirname(join(this.privateDir, name)), { recursive: true })
      await writeFile(join(this.privateDir, name), content)
    }
    for (const name of ['info/exclude', 'shallow'].filter((name) => existsSync(join(this.#commonDir, name)))) {
      await copyFile(join(this.#commonDir, name), join(this.privateDir, name))
    }
  }
}
