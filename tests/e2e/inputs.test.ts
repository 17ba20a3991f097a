import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { call, headless, hosts, lead, leadLog, leadSaw, parseEnvelope, taskOf, workerLog } from '../rig/index.ts'
import { answer, batch, itemOf, lastResult, resumeLastRun, runFolders } from './support.ts'

const fromFile = (file, more = {}) => batch([], { items_file: file, subagent_type: 'plain', ...more })
const read = (...path) => readFileSync(join(...path), 'utf8')
const nested = (levels) => `${'{"items":'.repeat(levels)}{}${'}'.repeat(levels)}`
const withSchema = (text) =>
  call(
    'swarm_batch',
    `{"description":"Deep","prompt_template":"Do {{item}}","items":["a","b"],"output_schema":${text}}`,
  )

describe.each(hosts)('answers and inputs on DSH $version', (host) => {
  test('completes only what was answered, and passes no reasoning on', async () => {
    const markup = '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="read">\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>'
    const replies = {
      thinks: ['A musing:\n```json\n{"label":"pos"}\n```\n</think>\n{"label":"neg"}'],
      wavers: ['{"label":"pos"} or {"label":"neg"}', '{"label":"neg"}'],
      calls: [markup],
      quits: ['<think>A musing</think>TASK FAILED: the file is gone.', '{"label":"pos"}'],
    }
    const { arguments: wrapped } = batch(Object.keys(replies), {
      output_schema: { type: 'object', properties: { label: { enum: ['pos', 'neg'] } } },
      then: [{ prompt_template: 'Verify {{result.label}}', subagent_type: 'plain' }],
      output_file: 'out.csv',
      synthesize: true,
    }).toolCalls[0]
    const dsh = await headless(host, {
      script: lead([call('swarm_batch', { arguments: wrapped }), resumeLastRun()], (request) => {
        const own = replies[itemOf(request)]
        return own ? (own[request.step] ?? own[0]) : `<think>A musing</think>${taskOf(request).slice(0, 10)}`
      }),
    })
    await dsh.run()

    expect(lastResult(dsh).rows[3]).toMatchObject({ outcome: 'completed', text: 'Verify pos' })
    expect(parseEnvelope(leadSaw(dsh.model)[0]).rows).toMatchObject([
      { outcome: 'completed', text: 'Verify neg' },
      { outcome: 'completed', text: 'Verify neg' },
      { outcome: 'failed', text: expect.stringContaining('a tool call as text') },
      { outcome: 'failed', text: expect.stringContaining('could not do the task: the file is gone.') },
    ])
    const requests = workerLog(dsh.model).map(({ request }) => request)
    expect(requests.every(({ system, tools }) => system.includes('TASK FAILED:') === tools.length > 0)).toBe(true)
    const passedOn = [...leadSaw(dsh.model), ...requests.map(taskOf), read(dsh.workspace, 'out.csv')]
    expect(passedOn.join() + read(lastResult(dsh).run.results_file)).not.toContain('musing')
    expect(read(runFolders(dsh)[0], 'journal.jsonl')).toContain(JSON.stringify(replies.thinks[0]))
  })

  test('runs a file or glob of one item or none, names the encoding, and refuses 10 million rows at once', async () => {
    const rows = Buffer.alloc(19_999_990, '1\n')
    const huge = { 'huge.txt': rows, 'huge.csv': rows, 'huge.jsonl': rows, 'huge.json': `[${'1,'.repeat(9_999_990)}1]` }
    const dsh = await headless(host, {
      env: { LC_ALL: 'en_US.UTF-8' },
      files: {
        ...huge,
        'western.csv': Buffer.from('nom;titre\nDupont;Général\n', 'latin1'),
        'one.jsonl': '{"file":"a.js","lines":[3,9]}\n',
        'none.csv': 'id,text\n',
      },
      script: lead(
        [
          fromFile('western.csv', { prompt_template: 'Do {{titre}}' }),
          fromFile('one.jsonl', { prompt_template: 'Do {{file}}:{{lines[1]}}' }),
          fromFile('none.csv', { output_file: 'out.csv', synthesize: true }),
          batch([], { items_glob: '*.go' }),
          ...Object.keys(huge).map((file) => fromFile(file)),
        ],
        answer,
      ),
    })
    await dsh.run()

    const [western, one, none, unmatched, ...refusals] = leadSaw(dsh.model)
    expect(western).toContain('as windows-1252')
    expect([western, one].map((text) => parseEnvelope(text).rows)).toMatchObject([
      [{ text: 'Done Général' }],
      [{ text: 'Done a.js:9' }],
    ])
    for (const text of [none, unmatched]) {
      expect(parseEnvelope(text)).toMatchObject({ summary: 'completed: 0', run: { status: 'finished' }, rows: [] })
    }
    expect(unmatched).toContain('matches no file')
    expect(read(dsh.workspace, 'out.csv')).toBe('\ufeffid,text,outcome,result,error\r\n')
    expect(refusals).toEqual(Array(4).fill(expect.stringContaining('maxAgents')))
    const log = leadLog(dsh.model).slice(-5)
    const waits = log.slice(1).map(({ arrivedAt }, index) => arrivedAt - log[index].endedAt)
    expect(Math.max(...waits)).toBeLessThan(1000)
  })

  test('survives slow patterns, deep schemas and absurd usage, and checks decimals exactly', async () => {
    const properties = {
      words: { type: 'string', pattern: '^([A-Za-z0-9]+\\s?)+$' },
      code: { type: 'string', pattern: '^(?=.*\\d)\\w+$' },
      price: { type: 'number', multipleOf: 0.01 },
    }
    // DSH 0.2 itself rejects a count that is no safe integer.
    const absurd = host.name === '0.1' ? 1e20 : 4e15
    const replies = {
      good: { words: 'Two words', code: 'a1', price: 19.99 },
      slow: { words: 'An ordinary sentence that happens to end with a full stop, as most do.' },
      bad: { code: 'ab', price: 19.995 },
    }
    const dsh = await headless(host, {
      script: lead(
        [
          call('swarm_spawn', `{"roleName":${nested(1000)}}`),
          withSchema(nested(1000)),
          withSchema(nested(99)),
          withSchema('{"$ref":"#"}'),
          withSchema(nested(98)),
          batch(Object.keys(replies), { subagent_type: 'plain', output_schema: { type: 'object', properties } }),
        ],
        (request) => {
          const item = itemOf(request)
          if (item === 'a') return { text: '[]', usage: { input: absurd, output: absurd } }
          return item === 'b' ? nested(1000) : JSON.stringify(replies[item])
        },
      ),
    })
    await dsh.run()

    const [team, deepest, deep, endless, accepted] = leadSaw(dsh.model)
    expect([team, deepest, deep]).toEqual(Array(3).fill(expect.stringContaining('more than 100 levels')))
    expect(endless).toContain('not a valid JSON Schema')
    expect(parseEnvelope(accepted).rows).toMatchObject([
      { outcome: 'completed' },
      { outcome: 'failed', text: expect.stringContaining('more than 100 levels') },
    ])
    expect(lastResult(dsh).rows).toMatchObject([
      { outcome: 'completed' },
      { outcome: 'failed', text: expect.stringContaining('took too long') },
      { outcome: 'failed', text: expect.stringMatching(/code must match.*price must be a multiple of 0.01/) },
    ])
  })

  test('stores and shows no key that a provider echoes', async () => {
    const keys = { own: 'of-no-usual-shape', stored: 'kept-by-the-host', other: 'sk-0123456789abcdef0123456789abcdef' }
    const dsh = await headless(host, {
      rows: [{ id: 'credentials', disabled: false }],
      env: { DEEPSEEK_API_KEY: undefined, GATEWAY_API_KEY: keys.own },
      script: lead([batch(2, { output_file: 'out.csv' }), batch(['x', 'y'])], (request) => ({
        status: itemOf(request).startsWith('item') ? 400 : 401,
        message: `Refused ${Object.values(keys).join(' and ')}.`,
      })),
    })
    writeFileSync(join(dsh.home, '.credentials.yaml'), `DEEPSEEK_API_KEY: ${keys.stored}\n`, { mode: 0o600 })
    await dsh.run()

    const stored = runFolders(dsh).map((run) => read(run, 'journal.jsonl'))
    for (const text of [...leadSaw(dsh.model), ...stored, read(dsh.workspace, 'out.csv')]) {
      expect(text).toContain('Refused [redacted] and [redacted] and [redacted].')
      for (const key of Object.values(keys)) expect(text).not.toContain(key)
    }
  })
})
