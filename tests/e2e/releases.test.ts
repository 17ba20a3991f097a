// The main job on every release of DSH. It uses no shell, so that it runs on every system.

import { existsSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  everyRelease,
  headless,
  isLead,
  lead,
  leadLog,
  leadSaw,
  never,
  parseEnvelope,
  roleOf,
  taskOf,
  toolResultsOf,
  web,
  workerLog,
} from '../rig/index.ts'
import { answer, batch, commitWorkspace, itemOf, lastResult, resumeLastRun, runFolders, served } from './support.ts'

const fromFiles = (source) => call('swarm_batch', { description: 'Files', prompt_template: 'Do {{item}}', ...source })
const write = (file_path) => call('write', { file_path, content: 'new' })
const firstRequest = (dsh, item) => workerLog(dsh.model).find(({ request }) => itemOf(request) === item).request

describe.each(everyRelease)('the main job on DSH $version', (host) => {
  const isWindows = host.name === 'windows' || process.platform === 'win32'

  test('runs each type of worker, a table, a glob and a team, and resumes after a kill', async () => {
    const types = ['coder', 'explore', 'plain'].map((type) => ({ item: type, type }))
    const hangs = (request) => (itemOf(request) === 'hangs' ? never() : worker(request))
    const worker = (request) => {
      if (roleOf(request)) return `${roleOf(request)} is here`
      if (itemOf(request).endsWith('.js')) return JSON.stringify({ file: itemOf(request) })
      if (!types.some(({ item }) => item === itemOf(request))) return answer(request)
      return request.step === 0 ? write(`sub/${itemOf(request)}.txt`) : (toolResultsOf(request)[0] ?? taskOf(request))
    }
    const dsh = await headless(host, {
      files: { 'in/表 1.csv': 'name,size\r\n甲,1\r\nb,2\r\n', 'src/a/one.js': '', 'src/two.js': '' },
      script: lead(
        [
          batch(types),
          fromFiles({ items_file: 'in/表 1.csv', prompt_template: 'Do {{name}}', output_file: 'out/answers.csv' }),
          fromFiles({
            items_glob: isWindows ? 'src\\**\\*.js' : 'src/**/*.js',
            output_schema: { type: 'object', required: ['file'] },
          }),
          call('swarm_spawn', { roleName: 'scout' }),
          call('swarm_send_to', { to: 'scout', content: 'Are you there?' }),
          async () => {
            await dsh.model.until(() => served(dsh).some(({ request }) => roleOf(request)))
            return batch(['quick', 'hangs'])
          },
        ],
        hangs,
      ),
    })
    const first = dsh.start()
    const journals = () => runFolders(dsh).map((run) => join(run, 'journal.jsonl'))
    const holds = (text) => journals().find((it) => existsSync(it) && readFileSync(it, 'utf8').includes(text))
    await dsh.model.until(() => !first.running || (dsh.model.inFlight === 1 && holds('Done quick')))
    expect(first.running, first.stdout + first.stderr).toBe(true)
    await first.kill()

    const [typed, table, globbed] = leadSaw(dsh.model).slice(0, 3).map(parseEnvelope)
    expect(typed.rows).toMatchObject([
      { outcome: 'completed', files: 'sub/coder.txt' },
      { text: expect.stringContaining('read-only') },
      { text: expect.stringContaining('no tools') },
    ])
    expect(types.map(({ item }) => existsSync(join(dsh.workspace, `sub/${item}.txt`)))).toEqual([true, false, false])
    expect(taskOf(firstRequest(dsh, 'coder'))).not.toContain('send_message')
    expect(firstRequest(dsh, 'explore').tools).toContain('read')
    expect(firstRequest(dsh, 'explore').tools).not.toContain('write')
    expect(firstRequest(dsh, 'plain').tools).toEqual([])
    expect(table.summary).toBe('completed: 2')
    expect(readFileSync(join(dsh.workspace, 'out/answers.csv'), 'utf8')).toMatch(/甲,1,.*Done 甲.*b,2,.*Done b/s)
    expect(globbed.rows.map(({ text }) => JSON.parse(text).file)).toEqual(['src/a/one.js', 'src/two.js'])

    dsh.model.script = lead([batch([], { resume_run: basename(join(holds('Done quick'), '..')) })], answer)
    expect(await dsh.run()).toMatchObject({ code: 0 })
    expect(lastResult(dsh).rows.map(({ text }) => text)).toEqual(['Done quick', 'Done hangs'])
    expect(served(dsh).filter(({ request }) => itemOf(request) === 'quick')).toHaveLength(1)
  })

  test('stops, goes on with the same workers, isolates edits and hears from a team, in the web profile', async () => {
    let isStopped = false
    const steps = [
      batch(['done', 'hangs']),
      resumeLastRun(),
      batch(['left', 'right'], { isolation: 'worktree' }),
      call('swarm_spawn', { roleName: 'scout' }),
      call('swarm_send_to', { to: 'scout', content: 'Are you there?' }),
    ]
    const dsh = await web(host, {
      permission: 'workspace-write',
      files: { 'a.txt': 'old' },
      script: lead(steps, (request) => {
        const item = itemOf(request)
        if (roleOf(request)) return 'The scout is here'
        if (item === 'hangs' && !isStopped) return never()
        return /left|right/.test(item) && request.step === 0 ? write(`${item}.txt`) : answer(request)
      }),
    })
    commitWorkspace(dsh)
    const session = await dsh.createSession()
    await session.send()
    await dsh.until(() => served(dsh).length === 1 && dsh.model.inFlight === 1)
    await dsh.until(async () => (await session.runningChildren()).length === 1)
    await session.cancel()
    await session.turnEnd()
    await dsh.until(async () => dsh.model.inFlight === 0 && (await session.runningChildren()).length === 0)
    expect(leadLog(dsh.model)).toHaveLength(1)

    isStopped = true
    await session.send()
    const hasMail = ({ request }) => isLead(request) && taskOf(request).includes('The scout is here')
    await dsh.until(() => dsh.model.log.some(hasMail))
    const [stopped, resumed] = leadSaw(dsh.model).slice(0, 2).map(parseEnvelope)
    expect(stopped.rows).toMatchObject([{ text: 'Done done' }, { outcome: 'aborted', state: 'started' }])
    expect(resumed.rows[1]).toMatchObject({ text: 'Done hangs', agent_id: stopped.rows[1].agent_id })
    const edited = leadSaw(dsh.model)[2]
    // There is no git under Wine.
    if (host.name === 'windows') expect(edited).toMatch(/^Error: isolation needs .*git/)
    else {
      expect(parseEnvelope(edited).rows).toMatchObject([{ edits: 'applied' }, { edits: 'applied' }])
      expect(readFileSync(join(dsh.workspace, 'right.txt'), 'utf8')).toBe('new')
    }
    expect((await session.command('/swarm')).text).toMatch(/^Swarm mode is off\.(?!.*limits the swarm plugin)/s)
  })
})
