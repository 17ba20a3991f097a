import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { basename, dirname, join, relative } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  elements,
  headless,
  hosts,
  lead,
  leadSaw,
  never,
  parseEnvelope,
  toolResultsOf,
  until,
  web,
  workerLog,
} from '../rig/index.ts'
import { answer, batch, itemOf, lastResult, plugin, resultIn, runFolders } from './support.ts'

const shell = (command) => call('bash', { command, description: 'Edit' })
const write = (file_path, content = 'new') => call('write', { file_path, content })
const lines = Array.from({ length: 20 }, (_, index) => `line ${index}\r\n`).join('')
const isolated = (items, more) => batch(items, { isolation: 'worktree', ...more })

const git = (dsh, ...args) =>
  execFileSync(
    'git',
    ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'core.quotePath=false', ...args],
    { cwd: dsh.workspace, encoding: 'utf8' },
  )
const read = (dsh, path) => readFileSync(join(dsh.workspace, path), 'utf8')
const worktrees = (dsh) => readdirSync(join(dirname(runFolders(dsh)[0]), 'worktrees'))

function commitAll(dsh) {
  git(dsh, 'init', '--quiet')
  git(dsh, 'add', '.')
  git(dsh, 'commit', '--quiet', '--message', 'First')
}

describe.each(hosts)('parallel edits on DSH $version', (host) => {
  test('names the files that each worker touched in a shared tree, and flags those that several did', async () => {
    const dsh = await headless(host, {
      script: lead([isolated(2), batch(6)], (request) => {
        const index = Number(itemOf(request).slice(5))
        if (request.step === 0 && index === 1)
          return until(() => existsSync(join(dsh.workspace, 'shared.txt'))).then(() =>
            call('read', { file_path: 'shared.txt' }),
          )
        if (request.step === 0) return write(index === 0 ? './shared.txt' : `own-${index}.txt`)
        if (request.step === 1 && index === 1) return write(join(dsh.workspace, 'shared.txt'), 'mine')
        return index < 2 ? answer(request) : { status: 400, message: 'No more' }
      }),
    })
    await dsh.run()
    const [refusal, result] = leadSaw(dsh.model)
    expect(refusal).toContain('isolation needs a git repository')
    const failed = parseEnvelope(result).rows.filter(({ outcome }) => outcome === 'failed')
    expect(failed.map(({ files }) => files)).toEqual([2, 3, 4, 5].map((index) => `own-${index}.txt`))
    expect(elements(result, 'note')[0].text).toContain('shared.txt (tasks 0-1)')
  })

  test('merges 12 isolated editors in order, keeps what conflicts on branches, and runs nothing that was planted', async () => {
    const edits = {
      top: `sed -i.bak 's/line 1\r/top\r/' shared.txt && rm shared.txt.bak`,
      bottom: `sed -i.bak 's/line 18/bottom/' shared.txt && rm shared.txt.bak`,
      first: `sed -i.bak 's/line 10/first/' shared.txt && rm shared.txt.bak`,
      second: `sed -i.bak 's/line 10/second/' shared.txt && rm shared.txt.bak && touch also.txt`,
      creates: `mkdir '新 目录' && cat untracked.txt dirty.txt > '新 目录/文 件.txt'`,
      deletes: 'rm old/gone.txt',
      renames: 'mv named.txt renamed.txt',
      binary: String.raw`printf '\000\001\377' > image.bin && echo more >> private.sh`,
      builds: 'mkdir build && echo object > build/out.o && git status --short > status.txt',
      plants: `echo '* filter=trap merge=trap' > .gitattributes && echo 'gitdir: /nowhere' > .git`,
      fails: 'echo half > half.txt',
      idle: 'true',
    }
    const dsh = await headless(host, {
      files: {
        'shared.txt': lines,
        'dirty.txt': 'old\n',
        'old/gone.txt': 'x',
        'named.txt': lines.toUpperCase(),
        'private.sh': '#\n',
        '.gitignore': 'build/\n',
      },
      script: lead([isolated(Object.keys(edits))], (request) => {
        const item = itemOf(request)
        if (request.step === 0) return shell(edits[item])
        if (item === 'top') dsh.write({ 'shared.txt': lines.replace('line 5', 'the user') })
        return item === 'fails'
          ? { status: 400, message: 'No more' }
          : { text: answer(request), durationMs: item === 'first' ? 1500 : 0 }
      }),
    })
    chmodSync(join(dsh.workspace, 'private.sh'), 0o700)
    commitAll(dsh)
    dsh.write({ 'dirty.txt': 'stashed\n' })
    git(dsh, 'stash', '--quiet')
    dsh.write({ 'dirty.txt': 'staged\n' })
    git(dsh, 'add', 'dirty.txt')
    dsh.write({ 'dirty.txt': 'dirty\n', 'untracked.txt': 'untracked\n' })
    const state = () => [git(dsh, 'rev-parse', 'HEAD', 'stash'), readFileSync(join(dsh.workspace, '.git/index'))]
    const before = state()
    const trap = join(dsh.workspace, '.git/trap')
    for (const file of ['trap', 'hooks/reference-transaction', 'hooks/post-checkout', 'hooks/post-index-change']) {
      dsh.write({ [`.git/${file}`]: `#!/bin/sh\ntouch '${trap}.sprung'\n` })
      chmodSync(join(dsh.workspace, '.git', file), 0o755)
    }
    for (const key of ['core.fsmonitor', 'filter.trap.clean', 'filter.trap.smudge', 'merge.trap.driver'])
      git(dsh, 'config', key, trap)
    await dsh.run()

    expect(existsSync(`${trap}.sprung`)).toBe(false)
    expect(state()).toEqual(before)
    const rows = Object.fromEntries(lastResult(dsh).rows.map((row) => [row.item, row]))
    expect(read(dsh, 'shared.txt')).toBe(
      lines
        .replace('line 1\r', 'top\r')
        .replace('line 18', 'bottom')
        .replace('line 10', 'first')
        .replace('line 5', 'the user'),
    )
    expect(rows.second).toMatchObject({
      outcome: 'completed',
      edits: 'conflict',
      conflicts: 'shared.txt',
      files: 'also.txt, shared.txt',
    })
    expect(rows.fails).toMatchObject({ outcome: 'failed', edits: 'not_applied', files: 'half.txt' })
    expect(git(dsh, 'branch', '--list', 'swarm/*', '--format=%(refname:short)').trim().split('\n').sort()).toEqual(
      [rows.second.branch, rows.fails.branch].sort(),
    )
    expect(git(dsh, 'cat-file', 'blob', `${rows.second.branch}:shared.txt`)).toContain('second')
    expect(read(dsh, '新 目录/文 件.txt')).toBe('untracked\ndirty\n')
    expect([...readFileSync(join(dsh.workspace, 'image.bin'))]).toEqual([0, 1, 255])
    expect(statSync(join(dsh.workspace, 'private.sh')).mode & 0o777).toBe(0o700)
    expect(readFileSync(join(rows.builds.ignored_files, 'build/out.o'), 'utf8')).toBe('object\n')
    expect(read(dsh, 'status.txt')).toBe('?? status.txt\n')
    expect(rows.idle.edits).toBeUndefined()
    expect(readdirSync(dsh.workspace).sort()).toEqual([
      '.git',
      '.gitattributes',
      '.gitignore',
      'dirty.txt',
      'image.bin',
      'private.sh',
      'renamed.txt',
      'shared.txt',
      'status.txt',
      'untracked.txt',
      '新 目录',
    ])
    expect(worktrees(dsh)).toEqual([])
  })

  test('confines a worker to its worktree, and gives it its edits back after a crash and on a resume', async () => {
    let isRestarted = false
    const resumeRun = () => batch([], { resume_run: basename(runFolders(dsh)[0]) })
    const resumeWorker = (request) => batch([], { resume_agent_ids: { [resultIn(request).rows[0].agent_id]: 'Again' } })
    const dsh = await web(host, {
      permission: 'workspace-write',
      files: { 'a.txt': 'a' },
      script: lead([isolated(['x', 'y']), resumeRun, resumeWorker], (request) => {
        const item = itemOf(request)
        const steps = [
          write(`${item}.txt`, `by ${item}`),
          write(join(dsh.workspace, 'escaped.txt')),
          call('read', { file_path: `${item}.txt` }),
        ]
        if (request.step === 2 && !isRestarted) return never()
        return steps[request.step] ?? (request.step === 4 ? write('later.txt') : toolResultsOf(request).at(-1))
      }),
    })
    commitAll(dsh)
    const session = await dsh.createSession()
    await session.send()
    await dsh.until(() => workerLog(dsh.model).filter(({ request }) => request.step === 2).length === 2)
    expect(git(dsh, 'status', '--short')).toBe('')
    await dsh.restart()
    isRestarted = true
    await session.prompt()

    expect(parseEnvelope(leadSaw(dsh.model)[1]).rows).toMatchObject(
      ['x', 'y'].map((item) => ({ edits: 'applied', text: expect.stringContaining(`by ${item}`) })),
    )
    expect(lastResult(dsh).rows).toMatchObject([{ mode: 'resume', edits: 'applied', files: 'later.txt' }])
    expect(git(dsh, 'status', '--short')).toBe('?? later.txt\n?? x.txt\n?? y.txt\n')
    expect(worktrees(dsh)).toEqual([])
  })

  test('starts workers beside a worktree that is half made, and lets them use git', async () => {
    const dsh = await headless(host, {
      files: { 'a.txt': 'a' },
      script: lead([isolated(2), isolated(['x', 'y'])], (request) => {
        const half = relative(dsh.workspace, join(dirname(runFolders(dsh)[0]), 'git/worktrees/half'))
        dsh.write({ [`${half}/gitdir`]: '/nowhere/.git', [`${half}/commondir`]: '' })
        return request.step > 0 ? toolResultsOf(request)[0] : shell('git log --format=%s')
      }),
    })
    commitAll(dsh)
    await dsh.run()
    expect(lastResult(dsh).rows).toMatchObject(
      ['x', 'y'].map((item) => ({ item, outcome: 'completed', text: expect.stringContaining('First') })),
    )
  })

  test('loses nothing to kill -9 in the middle of a merge', async () => {
    const files = Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [`${name}.txt`, `${name}\n`]))
    const dsh = await headless(host, {
      files,
      plugins: [plugin('die-in-merge')],
      script: lead([isolated(['all', 'other'])], (request) =>
        request.step > 0
          ? answer(request)
          : shell(itemOf(request) === 'all' ? 'for f in ?.txt; do echo edited >> $f; done' : 'touch other'),
      ),
    })
    commitAll(dsh)
    expect((await dsh.run()).signal).toBe('SIGKILL')
    expect(Object.keys(files).filter((name) => read(dsh, name).includes('edited'))).toEqual(['a.txt', 'b.txt'])

    dsh.configure({})
    const script = dsh.model.script
    dsh.model.script = lead([batch([], { resume_run: basename(runFolders(dsh)[0]) })], script)
    await dsh.run()
    expect(lastResult(dsh).rows.map(({ edits }) => edits)).toEqual(['applied', 'applied'])
    for (const [name, text] of Object.entries(files)) expect(read(dsh, name)).toBe(`${text}edited\n`)
    expect(git(dsh, 'status', '--short')).toBe(' M a.txt\n M b.txt\n M c.txt\n M d.txt\n?? other\n')
    expect(git(dsh, 'branch', '--list', 'swarm/*')).toBe('')
    await until(() => worktrees(dsh).length === 0)
  })
})
