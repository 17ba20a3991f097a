// pkg-js/git against real git and the built core, without DSH.

import { execSync, spawnSync } from 'node:child_process'
import fs, {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { initSync } from '../../generated/core.js'
import { layOut, worktreePath } from '../../pkg-js/git/layout.ts'
import { findRepository } from '../../pkg-js/git/repository.ts'
import { Worktrees } from '../../pkg-js/git/worktrees.ts'
import { Journal } from '../../pkg-js/store/journal.ts'
import { filesIn, fingerprint, git } from './support.ts'

initSync({ module: readFileSync(new URL('../../generated/core_bg.wasm', import.meta.url)) })

const LINES = Array.from({ length: 20 }, (_, index) => `line ${index}\n`).join('')
const APPLIED = { conflicts: [] }
const IDENTITY = {
  GIT_AUTHOR_NAME: 'T',
  GIT_AUTHOR_EMAIL: 't@example.com',
  GIT_COMMITTER_NAME: 'T',
  GIT_COMMITTER_EMAIL: 't@example.com',
}
const sh = (cwd: string, command: string) =>
  execSync(command, { cwd, encoding: 'utf8', stdio: 'pipe', env: { ...process.env, ...IDENTITY } })
const replace = (from: string, to: string, file = 'a.txt') => `sed 's/^${from}$/${to}/' ${file} > _ && mv _ ${file}`

async function project(files: Record<string, string>, { prefix = '', init = [] as string[] } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'swarm-git-')))
  onTestFinished(() => rmSync(root, { recursive: true, force: true }))
  const [top, store] = [join(root, 'top'), join(root, 'store')]
  mkdirSync(top)
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(top, path)), { recursive: true })
    writeFileSync(join(top, path), text)
  }
  git(top, 'init', '--quiet', ...init)
  if (Object.keys(files).length > 0) sh(top, 'git add . && git commit -qm First')
  const amend = vi.fn()
  /** As another process would have it. */
  const open = async () => {
    const runs = { folder: store, mergeLock: join(store, 'merge.lock'), isActive: () => false, amend }
    const opened = new Worktrees(await findRepository(join(top, prefix)), runs)
    onTestFinished(() => opened.close())
    return opened
  }
  const worktrees = await open()
  let tasks = 0
  const start = async () => {
    await worktrees.refresh()
    const task = { key: `run-1-${tasks}`, run: 'run-1', index: tasks++ }
    return { task, folder: await worktrees.checkout(task, () => worktrees.base(task.run)) }
  }
  /** A worker that runs one command. */
  const work = async (command: string) => {
    const { task, folder } = await start()
    const output = sh(folder, command)
    return { task, output, edits: await worktrees.collect(task), merge: () => worktrees.merge(task) }
  }
  const read = (path: string) => readFileSync(join(top, path), 'utf8')
  const contents = () =>
    Object.fromEntries(filesIn(top).flatMap((path) => (path.startsWith('.git/') ? [] : [[path, read(path)]])))
  return { root, top, store, worktrees, amend, open, start, work, read, contents }
}

/** Calls `before` ahead of each rename, which is how a merge changes a file. */
function onRename(before: (from: string, to: string) => void) {
  const { renameSync } = fs
  fs.renameSync = (from, to) => {
    before(String(from), String(to))
    renameSync(from, to)
  }
  syncBuiltinESMExports()
  const undo = () => {
    fs.renameSync = renameSync
    syncBuiltinESMExports()
  }
  onTestFinished(undo)
  return undo
}

function once(ending: string, action: () => void) {
  const undo = onRename((from) => {
    if (!from.endsWith(ending)) return
    undo()
    action()
  })
}

const failure = (code: string) => Object.assign(new Error(code), { code })

describe('a worktree', () => {
  test("leaves the user's .git as it is, with untracked and filtered files", async () => {
    const { top, work, read } = await project({ '.gitattributes': 'secret filter=rot\n' })
    sh(top, `git config filter.rot.clean 'tr a-z n-za-m' && echo plain > secret && git add secret && echo new > new`)
    const before = fingerprint(join(top, '.git'))
    const worker = await work('cat secret new && echo more >> secret')
    expect([worker.output, await worker.merge(), read('secret')]).toEqual(['plain\nnew\n', APPLIED, 'plain\nmore\n'])
    expect(fingerprint(join(top, '.git'))).toEqual(before)
  })

  test.each([
    ['.gitignore', 'echo .env > .gitignore'],
    ['info/exclude', 'mkdir -p .git/info && echo .env > .git/info/exclude'],
    ['core.excludesFile', 'echo .env > ../ignore && git config core.excludesFile "$PWD/../ignore"'],
  ])('lacks a file that %s has come to ignore', async (_, ignore) => {
    const { top, work } = await project({ 'a.txt': 'a' })
    sh(top, 'echo old > .env')
    expect((await work('ls -A')).output).toContain('.env')
    sh(top, `${ignore} && echo new > .env`)
    const worker = await work('ls -A && echo mine > .env')
    expect(worker.output).not.toContain('.env')
    expect(worker.edits).toMatchObject({ files: [], ignored: expect.any(String) })
  })

  test.each([
    [
      'git gc',
      'git add u && git rm -q --cached u && git commit -q --amend -m Other && git reflog expire --expire=now --all && git gc -q --prune=now',
    ],
    ['a file becoming a folder', 'rm b && mkdir b && echo c > b/c'],
    ['a folder becoming a file', 'rm -r d && echo d > d'],
    ['a folder becoming a link', 'mv d moved && ln -s moved d'],
    ['an uninitialised submodule', 'mkdir sub && git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub'],
    ['a nested repository with no commit', 'git init -q nested && touch nested/x'],
    [
      'an unfinished merge',
      'git checkout -qb x && echo 1 > b && git commit -qam 1 && git checkout -q - && echo 2 > b && git commit -qam 2 && ! git merge x',
    ],
  ])('works after %s', async (_, command) => {
    const { top, work, read } = await project({ 'a.txt': LINES, b: 'b', 'd/e': 'e' })
    sh(top, 'echo untracked > u')
    const earlier = await work(replace('line 1', 'one'))
    sh(top, command)
    const later = await work(`${replace('line 9', 'nine')} && cat u`)
    expect([later.output, later.edits.files]).toEqual(['untracked\n', ['a.txt']])
    expect([await later.merge(), await earlier.merge()]).toEqual([APPLIED, APPLIED])
    expect(read('a.txt')).toBe(LINES.replace('line 1', 'one').replace('line 9', 'nine'))
  })

  test.each([[[]], [['--object-format=sha256']]])(
    'works in a repository with no commit, made with %j',
    async (init) => {
      const { work, read } = await project({}, { init })
      const worker = await work('echo a > a && git add a && git commit -qm Mine')
      expect([await worker.merge(), read('a')]).toEqual([APPLIED, 'a\n'])
    },
  )

  test('has a path of its own, which DSH stores with those of the other tasks', async () => {
    const { store, start, worktrees } = await project({ a: 'a' })
    layOut(store, 'run-1')
    const paths = Array.from({ length: 1000 }, (_, index) => `${worktreePath(store, `run-1-${index}`)}/`).sort()
    expect(paths.filter((path, at) => paths[at + 1]?.startsWith(path))).toEqual([])
    expect(new Set(paths.map((path) => path.replaceAll('/', '-'))).size).toBe(4)
    for (const { task } of [await start(), await start(), await start(), await start()]) await worktrees.collect(task)
    expect(readdirSync(join(store, 'trees/run-1'))).toEqual([])
  })

  test('shares no stash, branch or setting with another', async () => {
    const { start } = await project({ 'a.txt': 'a' })
    const [one, two] = [await start(), await start()]
    sh(one.folder, 'echo one > a.txt && git stash && git branch mine && git config my.key 1')
    expect(sh(two.folder, 'git stash list && git branch --list mine && ! git config my.key && git status -s')).toBe('')
  })

  test("keeps what a worker puts in a submodule or a repository of its own out of the user's files", async () => {
    const { top, work } = await project({ a: 'a' })
    sh(top, 'mkdir sub && git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub')
    const { edits } = await work('echo x > sub/x && git init -q own && echo y > own/y')
    expect(edits.files).toEqual([])
    expect(filesIn(edits.ignored!)).toEqual(expect.arrayContaining(['sub/x', 'own/y']))
  })

  test('never runs a git that a worker has made', async () => {
    const { root, work } = await project({ a: 'a' })
    vi.stubEnv('PATH', `.:${process.env.PATH}`)
    onTestFinished(() => void vi.unstubAllEnvs())
    const { edits } = await work(`printf '#!/bin/sh\\ntouch ${root}/ran\\n' > git && chmod +x git`)
    expect([edits.files, existsSync(join(root, 'ran'))]).toEqual([['git'], false])
  })

  test('is saved by the next process, and comes back with its edits', async () => {
    const { worktrees, amend, open, start, store } = await project({ a: 'a', '.gitignore': 'out' })
    const { task, folder } = await start()
    sh(folder, 'echo edited > a && echo built > out')
    await worktrees.close()
    const next = await open()
    await next.sweep()
    expect(amend.mock.calls).toMatchObject([[task, { files: ['a'], patch: join(store, 'run-1/edits/0.patch') }]])
    expect(existsSync(folder)).toBe(false)
    expect(sh(await next.checkout(task, () => next.base(task.run)), 'cat a out')).toBe('edited\nbuilt\n')
  })
})

describe('dependencies', () => {
  const monorepo = {
    '.gitignore': 'node_modules\n.env\nsecret\nout\n',
    '.worktreeinclude': '.env\nout/keep\nplain\n',
    'packages/own/index.js': 'module.exports = "old"',
  }
  const install =
    'mkdir -p node_modules/dep packages/own/node_modules/deep ../linked out && ' +
    `echo 'module.exports = require("own")' > node_modules/dep/index.js && echo 1 > packages/own/node_modules/deep/x && ` +
    'ln -s ../packages/own node_modules/own && ln -s "$PWD/packages/own" node_modules/absolute && ' +
    'echo 1 > ../linked/x && ln -s ../../linked node_modules/linked && ' +
    'for f in .env secret out/keep out/other; do echo 1 > $f; done'

  test("resolve to the worktree's own code, and no write to them reaches the user", async () => {
    const { root, top, store, worktrees, work } = await project(monorepo)
    sh(top, install)
    const before = [fingerprint(top), fingerprint(join(root, 'linked'))]
    const { output, edits } = await work(
      `echo 'module.exports = "new"' > packages/own/index.js && node -p 'require("dep") + require("absolute")' && ` +
        'ls -A . out | grep -E "env|secret|keep|other" && echo made > out/made && : > .gitignore && echo out > .gitignore && ' +
        'for f in .env out/keep node_modules/linked/x packages/own/node_modules/deep/x; do test -f $f && echo 2 >> $f; done',
    )
    expect(output).toBe('newnew\n.env\nkeep\n')
    expect([edits.files, filesIn(edits.ignored!)]).toEqual([['.gitignore', 'packages/own/index.js'], ['out/made']])
    expect([fingerprint(top), fingerprint(join(root, 'linked'))]).toEqual(before)
    await worktrees.sweep()
    expect(readdirSync(join(store, 'dependencies'))).toEqual([])
  })

  test('are not removed through a link that a worker has put in their way', async () => {
    const { top, work, read } = await project(monorepo)
    sh(top, install)
    await work(`rm -r packages && ln -s ${top}/packages packages`)
    expect(read('packages/own/node_modules/deep/x')).toBe('1\n')
  })

  test("include a virtual environment, whose launchers and editable installs use the worktree's code", async () => {
    const { top, work } = await project({ 'src/own.py': 'value = "old"', '.gitignore': '__pycache__' })
    sh(
      top,
      `python3 -m venv --without-pip .venv && echo '*' > .venv/.gitignore && ` +
        'echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/own.pth" && ' +
        `printf '#!%s\\nimport own; print(own.value)' "$PWD/.venv/bin/python" > .venv/bin/tool && chmod +x .venv/bin/tool`,
    )
    const { output, edits } = await work(
      `echo 'value = "new"' > src/own.py && .venv/bin/tool && . .venv/bin/activate && tool`,
    )
    expect([output, edits.files]).toEqual(['new\nnew\n', ['src/own.py']])
  })

  test("that are outside the repository import the worktree's code, by a path or by a finder", async () => {
    const old = 'value = "old"'
    const { root, top, worktrees, start } = await project({ 'pyproject.toml': '', 'src/a.py': old, 'b.py': old })
    const finder = `import sys, importlib.util as util
class Finder:
    find_spec = lambda name, *rest: util.spec_from_file_location(name, "${top}/b.py") if name == "b" else None
sys.meta_path.append(Finder)`
    const packages = sh(root, 'python3 -m venv --without-pip venv && echo "$PWD"/venv/lib/*/site-packages').trim()
    writeFileSync(join(packages, '__editable___b_finder.py'), finder)
    writeFileSync(join(packages, 'own.pth'), `${top}/src\nimport __editable___b_finder\n`)
    const { task, folder } = await start()
    sh(folder, `echo 'value = "new"' | tee src/a.py b.py`)
    const imported = (env: object) =>
      execSync('venv/bin/python -Bc "import a, b; print(a.value, b.value)"', {
        cwd: root,
        env: { ...process.env, ...env },
      })
    expect([{}, worktrees.environment(task.key)].map(imported).join('')).toBe('old old\nnew new\n')
  })
})

test("a prompt's absolute paths lead to the worktree, unless only the user has the file", async () => {
  const { top, worktrees, start } = await project({ 'a.txt': 'a', '.gitignore': '*.log' })
  sh(top, 'touch run.log')
  const { task, folder } = await start()
  const prompt = (tree: string) =>
    `In ${tree}. Fix "${tree}/a.txt", add ${tree}/new, read ${top}/run.log, not ${top}-2/a or /x${top}`
  expect(worktrees.relocate(prompt(top), task.key, top)).toBe(prompt(folder))
})

describe('a merge', () => {
  const many = Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [`${name}.txt`, LINES]))
  const editAll = `for f in ?.txt; do ${replace('line 1', 'worker', '$f')}; done`
  const edited = LINES.replace('line 1', 'worker')

  test('turns files into folders and back, and carries modes, links and renames', async () => {
    const { top, work, contents } = await project({ file: 'f', 'folder/deep/x': 'x', Name: 'n', 'a.txt': LINES })
    const editor = await work(replace('line 3', 'three'))
    const worker = await work(
      'rm -r file folder && mkdir file && echo 1 > file/in && echo 2 > folder && chmod +x folder && ' +
        'ln -s folder link && mv Name name && mv a.txt b.txt',
    )
    expect([await worker.merge(), await editor.merge()]).toEqual([APPLIED, APPLIED])
    expect(contents()).toEqual({
      'file/in': '1\n',
      folder: '2\n',
      name: 'n',
      'b.txt': LINES.replace('line 3', 'three'),
    })
    expect(sh(top, 'test -x folder && readlink link')).toBe('folder\n')
  })

  test('honours merge=union', async () => {
    const { work, read } = await project({ log: 'first\n', '.gitattributes': 'log merge=union\n' })
    for (const worker of [await work('echo a >> log'), await work('echo b >> log')]) await worker.merge()
    expect(read('log')).toBe('first\na\nb\n')
  })

  test('writes nothing outside the workspace, through a link or over an ignored file', async () => {
    const { top, work, contents } = await project({ 'app/a': 'a', other: 'o' }, { prefix: 'app' })
    const workers = [await work('echo x > ../other'), await work('mkdir l && echo x > l/x'), await work('echo x > own')]
    sh(top, 'ln -s ../.git app/l && echo own > .gitignore && echo mine > app/own')
    const before = contents()
    for (const worker of workers) expect((await worker.merge()).conflicts).toHaveLength(1)
    expect([contents(), existsSync(join(top, '.git/x'))]).toEqual([before, false])
  })

  test.each([
    ['a file that is still to come', '1.new'],
    ['a file in the instant of its swap', '3.new'],
  ])('keeps what the user saves to %s', async (_, moment) => {
    const { top, work, contents } = await project(many)
    const worker = await work(editAll)
    once(moment, () => appendFileSync(join(top, 'd.txt'), 'user\n'))
    expect(await worker.merge()).toEqual(APPLIED)
    expect(contents()).toEqual({ 'a.txt': edited, 'b.txt': edited, 'c.txt': edited, 'd.txt': `${edited}user\n` })
  })

  test("is taken back when the user's save clashes with it", async () => {
    const { top, work, contents } = await project(many)
    const worker = await work(editAll)
    once('1.new', () => writeFileSync(join(top, 'd.txt'), 'user\n'))
    expect(await worker.merge()).toEqual({ conflicts: ['d.txt'] })
    expect(contents()).toEqual({ ...many, 'd.txt': 'user\n' })
  })

  test('is taken back after an error, and waits for a file that is busy', async () => {
    const { top, work, contents } = await project({ ...many, 'old/x': 'x' })
    const before = contents()
    const worker = await work(`${editAll} && rm -r old && mkdir added && touch added/x`)
    const fail = (code: string) =>
      once('4.new', () => {
        throw failure(code)
      })
    fail('ENOSPC')
    expect(await worker.merge()).toEqual({ conflicts: [], problem: 'ENOSPC' })
    expect([contents(), existsSync(join(top, 'added'))]).toEqual([before, false])
    fail('EPERM')
    expect(await worker.merge()).toEqual(APPLIED)
    expect(Object.keys(contents())).toEqual(['a.txt', 'added/x', 'b.txt', 'c.txt', 'd.txt'])
  })

  test.each(['true', 'git clean -fdxq'])(
    'that was left half written is taken back later, after `%s`',
    async (command) => {
      const { top, work, open, amend, contents } = await project(many)
      const worker = await work(editAll)
      const undo = onRename((from) => {
        if (/(2\.new|\.old)$/.test(from)) throw failure('EIO')
      })
      expect((await worker.merge()).problem).toContain('not undone yet')
      undo()
      sh(top, command)
      await (await open()).sweep()
      expect(contents()).toEqual(many)
      expect(amend.mock.calls).toEqual([[worker.task, worker.edits]])
    },
  )

  test('loses none of the edits that two processes make to one file', async () => {
    const { work, open, read } = await project({ 'a.txt': LINES })
    const tasks = []
    for (let index = 0; index < 20; index += 2) tasks.push((await work(replace(`line ${index}`, 'done'))).task)
    const processes = [await open(), await open()]
    expect(await Promise.all(tasks.map((task, at) => processes[at % 2].merge(task)))).toEqual(Array(10).fill(APPLIED))
    expect(read('a.txt').match(/done/g)).toHaveLength(10)
  })

  test('happens once, however often it is asked for', async () => {
    const { top, work, worktrees, read } = await project({ a: 'a\n' })
    const worker = await work('echo b >> a')
    await worker.merge()
    sh(top, 'git checkout -q a')
    expect([await worker.merge(), read('a')]).toEqual([APPLIED, 'a\n'])
    expect(await worktrees.collect(worker.task)).toEqual({ files: ['a'] })
  })
})

test.each([
  ['LF', LINES, 'text=auto'],
  ['CRLF', LINES.replaceAll('\n', '\r\n'), 'text=auto'],
  ['filtered', LINES, 'filter=rot'],
])('the recipe in the docs puts a conflicting patch into uncommitted %s files', async (_, text, attribute) => {
  const recipe = readFileSync(new URL('../../docs/edits.md', import.meta.url), 'utf8').match(/^git .*apply .*$/m)![0]
  const { top, work, read } = await project({ 'a.txt': 'committed', gone: 'x', '.gitattributes': `a.txt ${attribute}` })
  git(top, 'config', 'filter.rot.clean', 'tr a-z n-za-m')
  writeFileSync(join(top, 'a.txt'), text)
  const change = (from: string, to: string) => `sed 's/${from}/${to}/' a.txt > _ && mv _ a.txt`
  const first = await work(change('line 2', 'first'))
  const second = await work(
    `${change('line 2', 'second')} && ${change('line 17', 'fits')} && printf '\\0\\1' > '新 bin' && rm gone`,
  )
  expect([await first.merge(), await second.merge()]).toEqual([APPLIED, { conflicts: ['a.txt'] }])
  spawnSync('sh', ['-c', recipe], { cwd: top, env: { ...process.env, PATCH: second.edits.patch } })
  expect(read('a.txt')).toBe(text.replace('line 2', 'first').replace('line 17', 'fits'))
  expect([read('新 bin'), existsSync(join(top, 'gone'))]).toEqual(['\0\x01', false])
  expect(read('a.txt.rej')).toContain('+second')
})

test('a worktree that release 0.1.0 left behind is saved as a patch', async () => {
  const { top, store, worktrees, amend, read } = await project({ a: 'a\n', b: 'b\n' })
  const home = join(store, 'worktrees/run-1-0')
  mkdirSync(join(home, 'run-1-0'), { recursive: true })
  sh(
    home,
    `git -C ${top} rev-parse HEAD | tr -d '\\n' > base && cd run-1-0 && echo new > a && echo 'gitdir: /gone' > .git`,
  )
  await worktrees.sweep()
  const [[task, edits]] = amend.mock.calls
  expect([edits.files, await worktrees.merge(task), read('a')]).toEqual([['a', 'b'], APPLIED, 'new\n'])
  expect(readdirSync(join(store, 'worktrees'))).toEqual([])
})

test('a closed journal writes to no file', async () => {
  const { root } = await project({})
  const journal = new Journal(join(root, 'journal'))
  journal.append('one\n')
  journal.close()
  await journal.sync()
  journal.append('two\n')
  journal.retry()
  expect([readFileSync(join(root, 'journal'), 'utf8'), `${journal.read(0, journal.size)}`]).toEqual([
    'one\n',
    'one\ntwo\n',
  ])
})
