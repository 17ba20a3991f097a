import { execSync } from 'node:child_process'
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { Stores } from '../../pkg-js/store/store.ts'
import { fingerprint, git as gitIn } from '../git/support.ts'
import {
  call,
  elements,
  headless,
  hosts,
  isLead,
  lead,
  leadSaw,
  never,
  parseEnvelope,
  toolResultsOf,
  until,
  web,
  workerLog,
} from '../rig/index.ts'
import {
  answer,
  batch,
  itemOf,
  lastResult,
  plugin,
  readLines,
  resultIn,
  resumeLastRun,
  runFolders,
  served,
} from './support.ts'

const shell = (command) => call('bash', { command, description: 'Edit' })
const write = (file_path, content = 'new') => call('write', { file_path, content })
const lines = Array.from({ length: 20 }, (_, index) => `line ${index}\r\n`).join('')
const isolated = (items, more) => batch(items, { isolation: 'worktree', ...more })

const git = (dsh, ...args) => gitIn(dsh.workspace, ...args)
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
        return index < 2 ? answer(request) : 'TASK FAILED: No more'
      }),
    })
    await dsh.run()
    const [refusal, result] = leadSaw(dsh.model)
    expect(refusal).toContain('isolation needs a git repository')
    const failed = parseEnvelope(result).rows.filter(({ outcome }) => outcome === 'failed')
    expect(failed.map(({ files }) => files)).toEqual([2, 3, 4, 5].map((index) => `own-${index}.txt`))
    expect(elements(result, 'note')[0].text).toContain('shared.txt (tasks 0-1)')
  })

  test('merges 12 isolated editors in order, keeps what conflicts as patches, and runs nothing that was planted', async () => {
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
    const trap = join(dsh.workspace, '.git/trap')
    for (const file of ['trap', 'hooks/reference-transaction', 'hooks/post-checkout', 'hooks/post-index-change']) {
      dsh.write({ [`.git/${file}`]: `#!/bin/sh\ntouch '${trap}.sprung'\n` })
      chmodSync(join(dsh.workspace, '.git', file), 0o755)
    }
    for (const key of ['core.fsmonitor', 'filter.trap.clean', 'filter.trap.smudge', 'merge.trap.driver'])
      git(dsh, 'config', key, trap)
    const before = fingerprint(join(dsh.workspace, '.git'))
    await dsh.run()

    expect(existsSync(`${trap}.sprung`)).toBe(false)
    expect(fingerprint(join(dsh.workspace, '.git'))).toEqual(before)
    expect(lastResult(dsh).summary).toBe('completed: 11, failed: 1, not_applied: 1')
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
    expect(readFileSync(rows.second.patch, 'utf8')).toContain('+second')
    expect(readFileSync(rows.fails.patch, 'utf8')).toContain('+half')
    expect(read(dsh, '新 目录/文 件.txt')).toBe('untracked\ndirty\n')
    expect([...readFileSync(join(dsh.workspace, 'image.bin'))]).toEqual([0, 1, 255])
    expect(statSync(join(dsh.workspace, 'private.sh')).mode & 0o777).toBe(0o700)
    expect(readFileSync(join(rows.builds.ignored_files, 'build/out.o'), 'utf8')).toBe('object\n')
    expect(read(dsh, 'status.txt')).toBe('?? status.txt\n')
    // The lead's folder, and one for all workers. Each one more slows every start of a session.
    expect(
      readdirSync(join(dsh.home, 'sessions'), { withFileTypes: true }).filter((it) => it.isDirectory()),
    ).toHaveLength(2)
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

  test('gives each worker a repository of its own, with the history', async () => {
    const stashed = new Set()
    const dsh = await headless(host, {
      files: { 'a.txt': 'a' },
      script: lead([isolated(['x', 'y'])], async (request) => {
        const item = itemOf(request)
        if (request.step === 0) return shell(`echo ${item} > ${item}.txt && git stash -u`)
        if (request.step > 1) return toolResultsOf(request)[1]
        stashed.add(item)
        await until(() => stashed.size === 2)
        return shell('git stash list | wc -l && git stash pop -q && git log --format=%s')
      }),
    })
    commitAll(dsh)
    await dsh.run()
    expect(lastResult(dsh).rows).toMatchObject(
      ['x', 'y'].map((item) => ({
        files: `${item}.txt`,
        edits: 'applied',
        text: expect.stringMatching(/^\s*1\n.*First/s),
      })),
    )
  })

  test('runs the project in a worktree, whatever path the prompt gives, and says when to install again', async () => {
    const dsh = await headless(host, {
      files: { '.gitignore': 'node_modules', 'node_modules/dep/index.js': 'module.exports = 7', 'a.js': 'a' },
      script: lead([() => isolated(['a.js', 'yarn.lock'].map((name) => join(dsh.workspace, name)))], (request) =>
        request.step > 0 ? answer(request) : shell(`'${process.execPath}' -p 'require("dep")' > '${itemOf(request)}'`),
      ),
    })
    commitAll(dsh)
    await dsh.run()
    expect(lastResult(dsh).rows.map((row) => [row.edits, row.files, row.install_again, row.ignored_files])).toEqual([
      ['applied', 'a.js', undefined, undefined],
      ['applied', 'yarn.lock', 'yarn.lock', undefined],
    ])
    expect([read(dsh, 'a.js'), leadSaw(dsh.model)[0]]).toEqual(['7\n', expect.stringContaining('must install')])
    expect(readdirSync(join(dirname(runFolders(dsh)[0]), 'dependencies'))).toEqual([])
  })

  test('reports what shell commands changed in a shared tree, and flags a file that several may have written', async () => {
    const dsh = await headless(host, {
      files: { 'count.txt': '', 'gone.txt': '', 'bump.sh': 'echo x >> count.txt', '.gitignore': '*.log' },
      script: lead([batch(4)], (request) => {
        const index = itemOf(request).slice(5)
        const own = `touch own-${index}.txt ${index}.log${index === '0' ? ' && rm gone.txt' : ''}`
        return [shell(`sh bump.sh && ${own}`)][request.step] ?? answer(request)
      }),
    })
    commitAll(dsh)
    await dsh.run()
    const { rows, run } = lastResult(dsh)
    const [flag, list] = elements(leadSaw(dsh.model)[0], 'note').map(({ text }) => text)
    expect(flag).toMatch(/may have written each of 1 files.*: count\.txt \(tasks 0-3\)/)
    expect(list).toMatch(/^6 files changed during the run: /)
    for (const [index, { files }] of rows.entries()) expect(files.match(/own-\d/g)).toEqual([`own-${index}`])
    const changed = readFileSync(join(dirname(run.results_file), 'changed.txt'), 'utf8')
    expect(changed.trim().split('\n').sort()).toEqual([
      'count.txt',
      'gone.txt',
      ...[0, 1, 2, 3].map((index) => `own-${index}.txt`),
    ])
  })

  test('applies all 24 edits that two processes make to one file', async () => {
    const numbers = (from) => Array.from({ length: 12 }, (_, index) => `${(from + index) * 3}`)
    const ready = new Set()
    const worker = async (request) => {
      const item = itemOf(request)
      if (request.step === 0) return shell(`sed 's/^${item}$/done/' a.txt > b && mv b a.txt`)
      ready.add(Number(item) < 36)
      await until(() => ready.size === 2, 60_000)
      return answer(request)
    }
    const dsh = await headless(host, {
      files: { 'a.txt': Array.from({ length: 72 }, (_, index) => `${index}\n`).join('') },
      script: (request) =>
        lead([isolated(numbers(JSON.stringify(request).includes('The second') ? 12 : 0))], worker)(request),
    })
    commitAll(dsh)
    const first = dsh.run()
    await until(() => ready.size === 1, 60_000)
    await Promise.all([first, dsh.run('The second')])
    const states = runFolders(dsh).flatMap((run) => readLines(join(run, 'results.jsonl')).map(({ edits }) => edits))
    expect(states).toEqual(Array(24).fill({ files: ['a.txt'] }))
    expect(read(dsh, 'a.txt').match(/done/g)).toHaveLength(24)
  })

  test('stops merging when the plugin is reloaded, and a resume merges the rest', async () => {
    const count = 12
    const files = () => readdirSync(dsh.workspace).filter((name) => name.startsWith('item-'))
    const dsh = await web(host, {
      files: { 'a.txt': 'a' },
      plugins: [plugin('reload')],
      script: lead([isolated(count), resumeLastRun()], async (request) => {
        if (request.step === 0) return write(`${itemOf(request)}.txt`)
        // The first task holds up the merges of all the others.
        return itemOf(request) === 'item-0' && !isReloaded ? never() : answer(request)
      }),
    })
    let isReloaded = false
    commitAll(dsh)
    const session = await dsh.createSession()
    const resume = Promise.withResolvers()
    const { script } = dsh.model
    dsh.model.script = async (request) => {
      if (isLead(request) && toolResultsOf(request).length === 1) await resume.promise
      return script(request)
    }
    await session.send()
    await dsh.until(() => served(dsh).length === 2 * count - 1)
    await dsh.until(() => worktrees(dsh).length === 1)
    await session.command('/reload')
    isReloaded = true
    await dsh.until(() => leadSaw(dsh.model).length === 1)
    const { summary, run } = parseEnvelope(leadSaw(dsh.model)[0])
    expect([summary, run.status, files()]).toEqual(['completed: 11, aborted: 1, not_applied: 11', 'paused', []])
    resume.resolve(undefined)
    await dsh.until(() => leadSaw(dsh.model).length === 2)
    expect([lastResult(dsh).summary, files().length, worktrees(dsh)]).toEqual([`completed: ${count}`, count, []])
  })

  test('resumes a run of release 0.1.0 from its branches, and leaves them alone', async () => {
    const run = 'run-00000002'
    const dsh = await headless(host, {
      files: { 'a.txt': 'a\n' },
      script: lead([batch([], { resume_run: run })], (request) =>
        request.step > 0 ? answer(request) : shell(`cat half.txt > ${itemOf(request)}.txt`),
      ),
    })
    commitAll(dsh)
    for (const [index, path] of Object.entries({ 1: 'a.txt', 2: 'half.txt', 4: 'w.txt' })) {
      git(dsh, 'checkout', '--quiet', '-b', `swarm/${run}-${index}`)
      dsh.write({ [path]: `by ${index}\n` })
      git(dsh, 'add', '.')
      git(dsh, 'commit', '--quiet', '--message', 'Edits')
      git(dsh, 'checkout', '--quiet', '-')
    }
    dsh.write({ 'a.txt': 'by 0\n' })
    const { folder } = new Stores(join(dsh.home, 'swarm')).of(dsh.workspace)
    cpSync(join(import.meta.dirname, '../core/samples/branches-v1.jsonl'), join(folder, run, 'journal.jsonl'))
    const before = fingerprint(join(dsh.workspace, '.git'))
    await dsh.run()

    const { rows, summary } = lastResult(dsh)
    expect(summary).toBe('completed: 5, not_applied: 1')
    expect(rows.map(({ edits }) => edits)).toEqual(['applied', 'conflict', 'applied', 'applied', 'applied'])
    expect(readFileSync(rows[1].patch, 'utf8')).toContain('+by 1')
    expect(['a', 'fails', 'w'].map((name) => read(dsh, `${name}.txt`))).toEqual(['by 0\n', 'by 2\n', 'by 4\n'])
    expect(fingerprint(join(dsh.workspace, '.git'))).toEqual(before)
    execSync(readFileSync('CHANGELOG.md', 'utf8').match(/^git for-each-ref .*$/m)![0], { cwd: dsh.workspace })
    expect(git(dsh, 'branch', '--list', 'swarm/*')).toBe('')
  })

  test('loses nothing to kill -9 in the middle of a merge or of an undo', async () => {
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
    await until(() => worktrees(dsh).length === 0)

    const undo = `/swarm undo ${basename(runFolders(dsh)[0])}`
    dsh.configure({ plugins: [plugin('die-in-merge')] })
    expect((await dsh.run(undo)).signal).toBe('SIGKILL')
    dsh.configure({})
    expect([(await dsh.run(undo)).code, git(dsh, 'status', '--short', '--ignored')]).toEqual([0, ''])
  })
})
