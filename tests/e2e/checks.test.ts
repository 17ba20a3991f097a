import { execFileSync } from 'node:child_process'
import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { git } from '../git/support.ts'
import {
  call,
  headless,
  hosts,
  lead,
  leadSaw,
  parseEnvelope,
  promptsOf,
  taskOf,
  until,
  web,
  workerLog,
} from '../rig/index.ts'
import { answer, batch, commitWorkspace, itemOf, lastResult, plugin, resumeLastRun, runFolders } from './support.ts'

const shell = (command) => call('bash', { command, description: 'Edit' })
const read = (dsh, path) => readFileSync(join(dsh.workspace, path), 'utf8')
const status = (dsh) => git(dsh.workspace, 'status', '--short')
const byItem = (result) => Object.fromEntries(parseEnvelope(result).rows.map((row) => [row.item, row]))

/** Each time a worker is spoken to, it runs the next of its commands and answers. */
const turns = (commands) => (request) => {
  const command = commands[itemOf(request)]?.[promptsOf(request).length - 1]
  const hasActed =
    request.messages.findLastIndex(({ role }) => role === 'tool') >
    request.messages.findLastIndex(({ text }) => text === taskOf(request))
  return command && !hasActed ? shell(command) : answer(request)
}

const toldTo = (dsh, item) =>
  promptsOf(workerLog(dsh.model).findLast(({ request }) => itemOf(request) === item)!.request)

/** It fails on a file that says so, and on two files that cannot both be there. */
const CHECK = `touch report.txt
if grep -l broken *.js; then echo 'Error: it is broken' >&2; exit 3; fi
if [ -e left.js ] && [ -e right.js ]; then echo 'Error: both sides' >&2; exit 4; fi
`

describe.each(hosts)('checked edits on DSH $version', (host) => {
  test('lands only what passes as merged, redoes conflicts, and takes it all back', async () => {
    const log = (name) => `echo ${name} >> log.md`
    const commands = {
      mends: ['echo broken > mends.js', 'echo fine > mends.js'],
      hopeless: ['echo broken > hopeless.js'],
      left: ['touch left.js'],
      right: ['touch right.js', 'mv right.js middle.js'],
      one: [log('one')],
      two: [`${log('two')} && touch two.js`, log('two')],
      three: [log('three'), log('three')],
      idle: [log('idle')],
      marks: [log('marks'), log("'<<<<<<< ours'")],
    }
    const dsh = await web(host, {
      files: { 'check.sh': CHECK, 'a.js': '', 'log.md': 'a\nb\nc\nd\ne\n' },
      script: lead([batch(Object.keys(commands), { check: 'sh check.sh' }), 'done', resumeLastRun()], turns(commands)),
    })
    commitWorkspace(dsh)
    const session = await dsh.createSession()
    await session.prompt()

    const { rows, run, summary } = lastResult(dsh)
    expect(summary).toBe('completed: 8, failed: 1, not_applied: 2')
    expect(rows.map(({ edits }) => edits).join()).toBe(`applied,not_applied,${'applied,'.repeat(5)}conflict,conflict`)
    expect(rows.slice(0, 4).map(({ check }) => check)).toEqual(['passed', 'failed', 'passed', 'passed'])
    expect(rows[1].text).toMatch(/exited with 3.*it is broken/s)
    expect(toldTo(dsh, 'hopeless')).toHaveLength(3)
    expect(toldTo(dsh, 'right')[1]).toMatch(/Other changes have landed.*both sides/s)
    expect(toldTo(dsh, 'three')[1]).toMatch(/conflicted.*log\.md.*\+three/s)
    expect(readFileSync(rows[8].patch, 'utf8')).toMatch(/ e\n\+marks\n$/)
    expect(read(dsh, 'log.md')).toBe('a\nb\nc\nd\ne\none\ntwo\nthree\n')
    expect(status(dsh)).toBe(' M log.md\n?? left.js\n?? mends.js\n?? middle.js\n?? two.js\n')
    expect(readdirSync(join(dirname(runFolders(dsh)[0]), 'dependencies'))).toEqual([])

    expect((await session.command(`/swarm diff ${run.id}`))?.text).toMatch(/ e\n\+one\n\+two\n\+three\n.*\+fine/s)
    const overlap = await session.command(`/swarm undo ${run.id} 4`)
    expect(overlap).toMatchObject({ kind: 'error', text: expect.stringContaining('overlap in: log.md') })
    dsh.write({ 'log.md': read(dsh, 'log.md').replace('a', 'the user') })
    const undone = await session.command(`/swarm undo ${run.id}`)
    expect(readFileSync(undone!.text!.match(/\/\S+\.patch/)![0], 'utf8')).toContain('+three')
    expect([status(dsh), read(dsh, 'log.md')]).toEqual([' M log.md\n', 'the user\nb\nc\nd\ne\n'])
    appendFileSync(join(dsh.workspace, 'log.md'), 'mine\n')
    expect((await session.command(`/swarm apply ${run.id} 7`))?.text).toContain('with conflicts in: log.md')
    expect(read(dsh, 'log.md')).toMatch(/^the user.*<<<<<<<.*mine\n=======\nidle\n>>>>>>>/s)
    await session.prompt()
    const states = lastResult(dsh).rows.map(({ edits }) => edits)
    expect(states.join()).toBe(`undone,not_applied,${'undone,'.repeat(5)}applied,conflict`)
  })

  test("takes turns with another process, so that each is checked with the other's edits", async () => {
    const answering = new Set()
    const edits = turns({ left: ['touch left.js'], right: ['touch right.js'] })
    const worker = async (request) => {
      if (request.step > 0) await until(() => answering.add(itemOf(request)).size === 2, 60_000)
      return edits(request)
    }
    const sideOf = (request) => (JSON.stringify(request).includes('The second') ? 'right' : 'left')
    const job = (request) => batch([], { items_file: `${sideOf(request)}.txt`, check: 'sh check.sh && sleep 0.7' })
    const dsh = await headless(host, {
      files: { 'check.sh': CHECK, 'a.js': '', 'left.txt': 'left', 'right.txt': 'right' },
      script: lead([job], worker),
    })
    commitWorkspace(dsh)
    const first = dsh.run()
    await until(() => workerLog(dsh.model).length > 0, 60_000)
    await Promise.all([first, dsh.run('The second')])
    expect(status(dsh)).toMatch(/^\?\? (left|right)\.js\n$/)
  })

  test('checks each item alone, and refuses a check that is denied or could judge nothing', async () => {
    const items = ["it's $(touch pwned).txt", 'plain.txt']
    const dsh = await headless(host, {
      files: { 'a.txt': '' },
      plugins: [plugin('guard')],
      script: lead(
        [
          batch(2, { check: 'echo Not yet; false' }),
          batch(['a', 'forbidden'], { check: 'echo {{item}}' }),
          batch(2, { check: 'echo doubtful' }),
          batch([
            { item: 'a', id: 'a', after: 'b' },
            { item: 'b', after: ['a'] },
          ]),
          batch(items, { check: 'grep -q new "{{item}}"' }),
        ],
        (request) =>
          request.step > 0 ? answer(request) : call('write', { file_path: itemOf(request), content: 'new' }),
      ),
    })
    commitWorkspace(dsh)
    await dsh.run()
    const [failing, denied, unapproved, cycle] = leadSaw(dsh.model)
    expect(failing).toMatch(/fails before any edit.*exited with 1.\nNot yet/s)
    expect(denied).toMatch(/may not run `echo forbidden`.*Not that word/)
    expect(unapproved).toMatch(/may not run `echo doubtful`.*(approval|rejected)/)
    expect(cycle).toContain('a after b after a')
    expect(lastResult(dsh).rows).toMatchObject(items.map((files) => ({ files, edits: 'applied', check: 'passed' })))
    expect([runFolders(dsh).length, existsSync(join(dsh.workspace, 'pwned'))]).toEqual([1, false])
  })

  test('builds a graph on its landed edits, aborts what a failure holds up, and judges the final tree', async () => {
    let isMended = false
    const items = [
      { item: 'app', after: ['lib', 'docs'] },
      { item: 'the library', id: 'lib', after: ['types'] },
      { item: 'types' },
      { item: 'docs' },
    ]
    const commands = {
      types: ['echo types > node_modules/new && touch yarn.lock'],
      'the library': ['cat node_modules/new > lib'],
      docs: ['touch docs'],
      app: ['touch app', 'cat lib > app'],
    }
    const resume = (request) => {
      isMended = true
      return resumeLastRun()(request)
    }
    const dsh = await headless(host, {
      files: { '.gitignore': 'node_modules', 'node_modules/old': '' },
      script: lead([batch(items, { check: 'cmp app node_modules/new' }), resume], (request) =>
        itemOf(request) === 'types' && !isMended ? { status: 400, message: 'No' } : turns(commands)(request),
      ),
    })
    commitWorkspace(dsh)
    await dsh.run()
    const [first, second] = leadSaw(dsh.model).map(byItem)
    expect(Object.values(first).map(({ outcome }) => outcome)).toEqual(['aborted', 'aborted', 'failed', 'completed'])
    expect(first.app.text).toBe('It needs "types", which did not complete.')
    expect(second.app).toMatchObject({ edits: 'applied', check: 'passed' })
    expect(toldTo(dsh, 'app')[0]).toMatch(/task="lib">Done the library<.*task="docs">Done docs</s)
    expect([read(dsh, 'app'), readdirSync(join(dsh.workspace, 'node_modules'))]).toEqual(['types\n', ['old']])
  })

  test('ends a check on Stop, survives kill -9 in another, and finishes in the background', async () => {
    const resume = (more) => () => batch([], { resume_run: basename(runFolders(dsh)[0]), ...more })
    const dsh = await web(host, {
      files: { 'a.txt': '' },
      script: lead(
        [
          () =>
            batch(2, {
              check: `if [ -e item-0 -a -e item-1 -a -e '${hold}' ]; then echo $$ >> '${hold}'; exec sleep 60; fi`,
            }),
          resume({}),
          resume({ run_in_background: true }),
        ],
        turns({ 'item-0': ['touch item-0'], 'item-1': ['touch item-1'] }),
      ),
    })
    const hold = join(dsh.home, 'hold')
    const pids = () => readFileSync(hold, 'utf8').split('\n').slice(0, -1)
    const isAlive = (pid) => execFileSync('sh', ['-c', `ps -o stat= -p ${pid} | grep -cv Z || true`]).includes('1')
    appendFileSync(hold, '')
    commitWorkspace(dsh)
    const session = await dsh.createSession()
    await session.send()
    await dsh.until(() => pids().length === 1)
    await session.cancel()
    await until(() => !isAlive(pids()[0]) && existsSync(join(runFolders(dsh)[0], 'results.jsonl')))
    await session.send()
    await dsh.until(() => pids().length === 2)
    expect(parseEnvelope(leadSaw(dsh.model)[0])).toMatchObject({
      summary: 'completed: 2, not_applied: 2',
      run: { status: 'cancelled' },
    })
    await dsh.restart()
    expect(status(dsh)).toBe('')
    const [, orphan] = pids()
    execFileSync('rm', [hold])
    await session.send()
    await dsh.until(() => status(dsh) === '?? item-0\n?? item-1\n')
    expect([isAlive(orphan), workerLog(dsh.model).length]).toEqual([false, 4])
  })

  test('undoes only what file tools did in a shared tree, also outside a repository', async () => {
    const steps = (item) => [
      call('write', { file_path: `new/${item}.txt`, content: item }),
      call('read', { file_path: `${item}.txt` }),
      call('edit', { file_path: `${item}.txt`, old_string: 'old', new_string: 'new' }),
      shell(`touch ${item}.sh`),
    ]
    for (const isRepository of [true, false]) {
      const dsh = await web(host, {
        files: { 'x.txt': 'old\n1\n2\n3\n', 'y.txt': 'old\n' },
        script: lead([batch(['x', 'y'])], (request) => steps(itemOf(request))[request.step] ?? answer(request)),
      })
      if (isRepository) commitWorkspace(dsh)
      const session = await dsh.createSession()
      await session.prompt()
      const command = async (line) => JSON.stringify(await session.command(line.replace('RUN', lastResult(dsh).run.id)))
      appendFileSync(join(dsh.workspace, 'x.txt'), 'mine\n')
      expect(await command('/swarm undo RUN 1')).toContain('out of 2 files')
      expect([read(dsh, 'y.txt'), readdirSync(join(dsh.workspace, 'new'))]).toEqual(['old\n', ['x.txt']])
      expect(await command('/swarm undo RUN')).toMatch(
        isRepository ? /left as they are: [xy]\.sh, [xy]\.sh"/ : /2 files/,
      )
      expect([read(dsh, 'x.txt'), existsSync(join(dsh.workspace, 'new'))]).toEqual(['old\n1\n2\n3\nmine\n', false])
      expect(await command('/swarm undo RUN')).toContain('nothing to undo')
    }
  })
})
