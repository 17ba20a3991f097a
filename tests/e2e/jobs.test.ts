import { appendFileSync, existsSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  elements,
  headless,
  hosts,
  lead,
  leadLog,
  leadSaw,
  never,
  parseEnvelope,
  promptsOf,
  taskOf,
  until,
  web,
  workerLog,
} from '../rig/index.ts'
import { answer, batch, itemOf, lastResult, plugin, readLines, resultIn, resumeLastRun, served } from './support.ts'

const job = (args) => call('swarm_batch', { description: 'A job', prompt_template: 'Do {{item}}', ...args })
const read = (dsh, path) => readFileSync(join(dsh.workspace, path), 'utf8')
const score = { type: 'object', properties: { score: { type: 'integer', minimum: 0 } }, required: ['score'] }
const heard = (dsh) =>
  promptsOf(leadLog(dsh.model).at(-1).request).filter((text) => text.includes('<agent_swarm_result>'))

describe.each(hosts)('big jobs on DSH $version', (host) => {
  test('takes items from a glob or from a table as people save it, and refuses what it cannot read', async () => {
    const table = '工单导出;\r\n\r\n编号;Ticket Text\r\n007;"打印机\r\n坏了"\r\n;\r\n1e3;=退款\r\n'
    // 编号,问题 / 1,退款 / 2,退款
    const gbk = Buffer.from('b1e0bac52ccecacce20d0a312ccdcbbfee0d0a322ccdcbbfee0d0a', 'hex')
    const refused = [
      [{ items_file: 'none.csv' }, 'is not a file'],
      [{ items_file: 'huge.txt' }, 'over the limit'],
      [{ items_file: 'gbk.csv', prompt_template: '{{标题}}' }, 'Use {{item}}, {{编号}}, {{问题}}'],
      [{ items_glob: '*.rs', output_file: 'gbk.csv' }, 'never overwritten'],
      [{ items_glob: '*.rs', output_file: '../out.csv' }, 'outside the workspace'],
      [{ items_glob: '*.rs', output_schema: { type: 'object', requierd: ['a'] } }, 'not a valid JSON Schema'],
    ]
    const dsh = await headless(host, {
      permission: 'workspace-write',
      files: {
        ...Object.fromEntries(
          ['src/b.rs', 'src/a 文.rs', 'src/gen/x.rs', 'src/gen/keep.rs', 'target/t.rs', 'build.rs'].map((path) => [
            path,
            '',
          ]),
        ),
        '.gitignore': 'target/\n',
        'src/gen/.gitignore': '*.rs\n!keep.rs\n',
        'utf16.csv': Buffer.from(`\ufeff${table}`, 'utf16le'),
        'gbk.csv': gbk,
        'huge.txt': Buffer.alloc(100_000_001, 'a'),
      },
      script: lead(
        [
          ...refused.map(([args]) => job(args)),
          job({ items_glob: '*.rs', output_file: 'out/files.md' }),
          job({ items_file: 'gbk.csv', prompt_template: 'Do {{问题}}', output_file: 'out/gbk.jsonl' }),
          job({
            items_file: 'utf16.csv',
            prompt_template: '{{ticket_text}} #{{编号}}',
            output_file: 'out/tickets.csv',
          }),
        ],
        taskOf,
      ),
    })
    symlinkSync('..', join(dsh.workspace, 'src/loop'))
    await dsh.run()

    const saw = leadSaw(dsh.model)
    for (const [index, [, message]] of refused.entries()) expect(saw[index]).toContain(message)
    expect(parseEnvelope(saw.at(-3)).rows.map(({ item }) => item)).toEqual([
      'build.rs',
      'src/a 文.rs',
      'src/b.rs',
      'src/gen/keep.rs',
    ])
    expect(read(dsh, 'out/files.md')).toContain('| src/b.rs | completed | Do src/b.rs |  |\n')
    expect(readLines(join(dsh.workspace, 'out/gbk.jsonl'))[1]).toEqual({
      编号: '2',
      问题: '退款',
      outcome: 'completed',
      result: 'Do 退款',
      error: null,
    })
    expect(read(dsh, 'out/tickets.csv')).toBe(
      `\ufeff编号,Ticket Text,outcome,result,error\r\n007,"打印机\n坏了",completed,"打印机\n坏了 #007",\r\n1e3,'=退款,completed,'=退款 #1e3,\r\n`,
    )
  })

  test('checks answers, and moves each item through its stages without waiting for the others', async () => {
    const { promise: verified, resolve } = Promise.withResolvers()
    const then = [{ prompt_template: 'Verify {{item}}: {{result}}', subagent_type: 'explore', model: host.otherModel }]
    const items = ['slow', 'fenced', 'mends', 'never', { item: 'echo', type: 'echo' }]
    const dsh = await headless(host, {
      plugins: [plugin('one-shot')],
      script: lead([batch(items, { subagent_type: 'plain', output_schema: score, then })], async (request) => {
        const task = taskOf(request)
        if (task.startsWith('Verify')) return resolve() ?? task
        const item = itemOf(request)
        if (item === 'slow') await verified
        if (item === 'never') return 'No idea'
        if (item === 'mends' && request.step === 0) return '{"score": -1}'
        return item === 'fenced' ? 'Here:\n```json\n{"score": 1}\n```' : '{"score": 2}'
      }),
    })
    await dsh.run()

    const misfit = { outcome: 'failed', stage: '1', text: expect.stringContaining('did not fit') }
    expect(lastResult(dsh).rows).toMatchObject([
      { text: 'Verify slow: {"score": 2}', type: 'explore', model: host.otherModel },
      { text: 'Verify fenced: {"score": 1}' },
      { text: 'Verify mends: {"score": 2}' },
      misfit,
      misfit,
    ])
    const of = (item) =>
      workerLog(dsh.model)
        .map(({ request }) => request)
        .filter((request) => itemOf(request) === item)
    expect(taskOf(of('mends')[1])).toContain('/score must be >= 0')
    expect(of('never')).toHaveLength(3)
  })

  test('explores and divides, and merges more answers than one worker can take', async () => {
    const dsh = await headless(host, {
      settings: { defaultWorkers: 3 },
      script: lead(
        [
          call('swarm_batch', { description: 'Study', mode: 'explore', objective: 'Learn {{it}}' }),
          call('swarm_batch', {
            description: 'Build',
            mode: 'divide',
            objective: 'Ship',
            tasks: ['a', 'b', 'c'],
            synthesize: true,
          }),
        ],
        (request) => {
          const task = taskOf(request)
          const part = task.match(/Your part: (\w)/)?.[1]
          if (part) return `[${part}1] ${'. '.repeat(part === 'b' ? 100_000 : 20_000)}[${part}2]`
          return task.startsWith('Merge') ? `${task.match(/\[\w\d\]/g)?.join('') ?? 'Nothing'}` : task
        },
      ),
    })
    await dsh.run()

    const [explored, divided] = leadSaw(dsh.model)
    expect(parseEnvelope(explored).rows.map(({ text }) => text)).toEqual(
      Array(3).fill(expect.stringMatching(/objective: Learn \{\{it\}\}.*Your angle/s)),
    )
    expect(elements(divided, 'synthesis')).toEqual([{ outcome: 'completed', text: '[a1][a2][b1][b2][c1][c2]' }])
    expect(parseEnvelope(divided).summary).toBe('completed: 3')
    expect(workerLog(dsh.model).filter(({ request }) => taskOf(request).startsWith('Merge')).length).toBeGreaterThan(3)
  })

  test('runs in the background of a headless lead, which goes on and gets the digest once', async () => {
    const dsh = await headless(host, {
      script: lead([batch(3, { run_in_background: true }), call('job_list'), 'Meanwhile', 'Got it'], (request) => ({
        text: answer(request),
        durationMs: 2000,
      })),
    })
    expect(await dsh.run()).toMatchObject({ code: 0, stdout: 'Got it\n' })
    const [receipt, jobs] = leadSaw(dsh.model)
    expect(jobs).toContain(parseEnvelope(receipt).run.job_id)
    expect(heard(dsh).map((text) => parseEnvelope(text).summary)).toEqual(['completed: 3'])
    expect(leadLog(dsh.model)).toHaveLength(4)
  })

  test('lets the stock job tools stop and read a background run, whose output file a resume completes', async () => {
    let isMended = false
    const jobOf = () => ({ job_id: parseEnvelope(leadSaw(dsh.model)[0]).run.job_id })
    const meddle = () => {
      appendFileSync(join(dsh.workspace, 'out.csv'), 'mine')
      return call('swarm_batch', { resume_run: parseEnvelope(leadSaw(dsh.model)[0]).run.id })
    }
    const dsh = await web(host, {
      script: lead(
        [
          batch(['a', 'b'], { run_in_background: true, output_file: 'out.csv' }),
          async () =>
            (await until(() => served(dsh).length === 1 && dsh.model.inFlight === 1)) && {
              ...call('job_kill', jobOf()),
              durationMs: 500,
            },
          () => call('job_output', { ...jobOf(), wait: true }),
          (request) => {
            expect(resultIn(request).summary).toBe('completed: 1, aborted: 1')
            expect(read(dsh, 'out.csv')).toContain('b,aborted,,')
            isMended = true
            return resumeLastRun({ run_in_background: true })(request)
          },
          'Waiting',
          meddle,
        ],
        (request) =>
          itemOf(request) === 'a' || isMended ? { text: answer(request), durationMs: isMended ? 1000 : 0 } : never(),
      ),
    })
    const session = await dsh.createSession()
    await session.prompt()
    await session.turnEnd()
    expect(heard(dsh).map((text) => parseEnvelope(text).summary)).toEqual(['completed: 2'])
    expect(leadSaw(dsh.model).at(-1)).toContain('exists and was changed')
    expect(read(dsh, 'out.csv')).toMatch(/b,completed,Done b,\r\nmine$/)
  })

  test('says that a run which code mode cut off can be resumed', async () => {
    const code = `return await tools.swarm_batch(${JSON.stringify(batch(['a', 'b']).toolCalls[0].arguments)})`
    const limit = host.name.startsWith('0.1')
      ? { id: 'code-runtime', config: { maxWallMs: 4000 } }
      : { id: 'ptc-runtime', config: { timeoutMs: 4000 } }
    const dsh = await headless(host, {
      toolsMode: host.codeMode,
      rows: [limit],
      script: lead([call('run_code', { code, description: 'Fan out' })], (request) =>
        itemOf(request) === 'a' ? 'Done' : never(),
      ),
    })
    await dsh.run()
    expect(heard(dsh).map((text) => parseEnvelope(text))).toMatchObject([
      {
        summary: 'completed: 1, aborted: 1',
        run: { status: 'paused' },
        resumeHint: expect.stringContaining('resume_run'),
      },
    ])
  })

  test('refuses an output file and isolation in a read-only session', async () => {
    const dsh = await headless(host, {
      permission: 'read-only',
      script: lead([batch(2, { output_file: 'out.csv' }), batch(2, { isolation: 'worktree' })]),
    })
    await dsh.run()
    expect(leadSaw(dsh.model)).toEqual(Array(2).fill(expect.stringContaining('read-only')))
    expect(existsSync(join(dsh.workspace, 'out.csv'))).toBe(false)
  })
})
