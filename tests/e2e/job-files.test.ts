import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  headless,
  hosts,
  lead,
  leadLog,
  leadSaw,
  never,
  toolResultsOf,
  until,
  web,
  workerLog,
} from '../rig/index.ts'
import { answer, batch, commitWorkspace, itemOf, runFolders } from './support.ts'

const JOB = `# Runs every Monday.
description: Weekly
subagent_type: plain
prompt_template: |
  Do {{item}}
items: [007, 1.10, no, c]
output_file: out.csv
`

const read = (dsh, name) => readFileSync(join(dsh.workspace, name), 'utf8')

/** Standard output must be nothing but the JSON. */
const withJson = (exit) => ({ ...exit, json: JSON.parse(exit.stdout) })

describe.each(hosts)('job files on DSH $version', (host) => {
  test('run with no lead in code mode, replace their file, and tell a script how they ended', async () => {
    const dsh = await headless(host, {
      files: { 'weekly jobs/a.yaml': JOB, 'out.csv': 'From a checkout' },
      toolsMode: host.codeMode,
      script: (request) => (itemOf(request) === 'c' ? { status: 400, message: 'Not this one' } : answer(request)),
    })
    const first = withJson(await dsh.run('/swarm run "weekly jobs/a.yaml"'))
    const { run } = first.json
    expect(first.json).toMatchObject({ status: 'finished', completed: 3, failed: 1, aborted: 0, not_applied: 0 })
    expect(first.json.input_tokens).toBeGreaterThan(0)
    expect(first.code).toBe(1)
    expect(first.stderr).toMatch(/0\/4 done, 0 failed.*The first failure is c: .*Not this one.*\/swarm resume run-/s)
    expect(first.stderr).not.toContain('\x1b')
    expect(readFileSync(first.json.output_file, 'utf8')).toMatch(/Done 007.*Done 1\.10.*Done no/s)

    dsh.model.script = () => ({ status: 402, message: 'Insufficient Balance' })
    const empty = withJson(await dsh.run(`/swarm resume ${run}`))
    expect([empty.code, empty.json.status, empty.json.completed]).toEqual([3, 'paused', 3])
    expect(empty.json.reason).toContain('refused the account')

    dsh.model.script = answer
    const last = withJson(await dsh.run(`/swarm resume ${run}`))
    expect([last.code, last.json.run, last.json.completed]).toEqual([0, run, 4])
    expect(read(dsh, 'out.csv')).toContain('Done c')
    expect(leadLog(dsh.model)).toEqual([])
  })

  test('keep their answers and write their file on a signal', async () => {
    const dsh = await headless(host, {
      files: { 'a.yaml': JOB },
      script: (request) => (itemOf(request) === 'c' ? never() : answer(request)),
    })
    for (const [at, signal] of (['SIGINT', 'SIGTERM'] as const).entries()) {
      dsh.write({ 'out.csv': 'Last week' })
      const job = dsh.start('/swarm run a.yaml')
      const ended = () =>
        runFolders(dsh).flatMap((run) => readFileSync(join(run, 'journal.jsonl'), 'utf8').match(/"completed"/g) ?? [])
      await until(() => workerLog(dsh.model).length === 4 * (at + 1) && ended().length === 3 * (at + 1))
      const { code, json, stderr } = withJson(await job.kill(signal))
      expect([code, json.status, json.completed, json.aborted]).toEqual([3, 'paused', 3, 1])
      expect(stderr).toContain(`/swarm resume ${json.run}`)
      expect(read(dsh, 'out.csv')).toContain('Done 007')
    }
  })

  test('are refused with the line of their mistake, and a renamed workspace is told where its runs are', async () => {
    const dsh = await headless(host, { files: { 'a.yaml': `${JOB}model: gpt-9\n`, 'b.yml': JOB }, script: answer })
    const refused = withJson(await dsh.run('/swarm run a.yaml'))
    expect(refused.code).toBe(2)
    expect(refused.json).toEqual({
      error: expect.stringMatching(/^a\.yaml, line 8: No provider serves the model "gpt-9"/),
    })
    expect(dsh.model.log).toEqual([])

    const { run } = withJson(await dsh.run('/swarm run b.yml')).json
    const stored = dirname(runFolders(dsh)[0])
    // The same path, as far as the rig knows, now leads to a folder of another name.
    renameSync(dsh.workspace, `${dsh.workspace}-renamed`)
    symlinkSync(`${dsh.workspace}-renamed`, dsh.workspace)
    const lost = withJson(await dsh.run(`/swarm resume ${run}`))
    expect(lost.code).toBe(2)
    expect(lost.json.error).toContain(`stored in ${stored}.`)
    const here = lost.json.error.match(/folder into (.*)\.$/)[1]
    mkdirSync(here, { recursive: true })
    renameSync(join(stored, run), join(here, run))
    expect((await dsh.run(`/swarm resume ${run}`)).code).toBe(0)
  })

  test('are saved, run, discussed and cleaned away in the GUI', async () => {
    const schema = { type: 'object', properties: { score: { type: 'number', minimum: 0.5 } } }
    const dsh = await web(host, {
      files: { 'list.txt': 'a\nb\n', 'mine.csv': 'Mine' },
      script: lead(
        [
          batch([], { items_file: 'list.txt', output_file: 'out.csv', output_schema: schema }),
          batch(2, { output_file: './out.csv' }),
          batch(2, { output_file: 'mine.csv' }),
        ],
        () => '{"score": 1}',
      ),
    })
    commitWorkspace(dsh)
    const session = await dsh.createSession()
    await session.prompt()
    const [first, second, third] = leadSaw(dsh.model)
    expect(second).toContain('completed: 2')
    expect(third).toContain('never overwritten')
    const [run] = first.match(/run-\w+/)!

    const leadRequests = leadLog(dsh.model).length
    const job = async (file) => {
      await session.command(`/swarm run ${file}`)
      await session.turnEnd()
      return session.live.findLast(({ type }) => type === 'assistant/message')!.data.message.content[0].text
    }
    for (const file of ['jobs/saved.yaml', 'saved.json']) {
      expect((await session.command(`/swarm save ${run} ${file}`)).text).toContain(`/swarm run ${file}`)
      dsh.write({ 'list.txt': 'a\nb\nc\n' })
      expect(await job(file)).toContain('finished  A test (completed: 3)')
    }
    expect(JSON.parse(read(dsh, 'saved.json'))).toEqual({
      description: 'A test',
      prompt_template: 'Do {{item}}',
      items_file: 'list.txt',
      output_file: 'out.csv',
      output_schema: schema,
    })
    const shipped = read(dsh, 'jobs/saved.yaml').match(/\$schema=(.*)/)![1]
    expect(JSON.parse(readFileSync(shipped, 'utf8')).properties).toHaveProperty('items_glob')
    for (const [file, cause] of [
      ['saved.json', 'exists already'],
      ['../out.yaml', 'outside the workspace'],
    ]) {
      expect(await session.command(`/swarm save ${run} ${file}`)).toMatchObject({
        kind: 'error',
        text: expect.stringContaining(cause),
      })
    }

    const start = 'description: D\nprompt_template: Do {{item}}\n'
    const mistakes = [
      ['a.yaml', `${start}items: [a, b\nmodel: x`, /line 4: This is not valid YAML \(Flow sequence.*"model: x"/],
      ['a.yaml', `${start}items: [a, b]\nitems: [c, d]`, /line 4: Map keys must be unique/],
      ['a.yaml', 'description: D\nprompt_template: {{item}}\nitems: [a, b]', /line 2: .*in quotes/],
      ['a.yaml', `${start}items:\n  - a\n  - !important b`, /line 5: .*Unresolved tag/],
      ['a.yaml', `${start}items: [a, b]\n---\n${start}`, /line 4: A job is one set/],
      ['a.yaml', '', /line 1: A job is one set/],
      ['a.yaml', `${start}items: &all [a, *all]`, /a\.yaml: .*circular/],
      ['a.yaml', `${start}items: [a, b]\nouput_file: x.csv`, /line 4: There is no parameter “ouput_file”/],
      ['a.yaml', `${start}items:\n  - a\n  - b\n  - a`, /line 6: The item “a” is there twice/],
      [
        'a.yaml',
        `${start}items: [a, b]\nthen:\n  - prompt_template: Check {{result}}\n    model: [x]`,
        /line 6: then\[0\]\.model has a wrong value/,
      ],
      [
        'a.yaml',
        `${start}items: [a, b]\nthen:\n  - prompt_template: Check {{result}}\n    subagent_type: wizard`,
        /line 6: There is no worker type “wizard”/,
      ],
      ['a.yaml', `${start}items: [a, b]\noutputSchema:\n  type: wrong`, /line 4: output_schema is not a valid/],
      [
        'a.yaml',
        `${start}items: [a, b]\noutput_schema: {type: object}\nthen:\n  - prompt_template: Check {{result}}\n    output_schema: {type: wrong}`,
        /line 7: then\[0\]\.output_schema/,
      ],
      ['a.yaml', `${start}items_file: gone.csv`, /line 3: There is no file gone.csv/],
      ['a.yaml', `${start}items_file: mine.csv\noutput_file: ./mine.csv`, /line 4: .*mine.csv holds the items/],
      [
        'a.json',
        '{\n  "description": "D",\n  "items": ["a", // first\n "b"]\n}',
        /line 3: This is not valid JSON.*first/,
      ],
      [
        'a.json',
        '{\n\t"$schema": "x",\n\t"description": "D",\n\t"prompt_template": "Do it",\n\t"items": ["a", "b"]\n}',
        /line 4: prompt_template has no/,
      ],
      ['a.json', `"${'x'.repeat(1_000_000)}"`, /over the limit of 1.0 MB/],
    ] as const
    const requests = dsh.model.log.length
    for (const [file, text, expected] of mistakes) {
      dsh.write({ [file]: text })
      expect.soft(await job(file)).toMatch(expected)
    }
    expect(await job('gone.yaml')).toContain('There is no job file gone.yaml')
    expect([dsh.model.log.length, leadLog(dsh.model).length]).toEqual([requests, leadRequests])

    dsh.model.script = () => 'It went well'
    await session.prompt('How did the job go?')
    expect(toolResultsOf(leadLog(dsh.model).at(-1).request)[3]).toContain('completed: 3')

    // One worker edits and fails, so its change stays a patch.
    dsh.model.script = (request) => {
      if (request.step === 0) return call('write', { file_path: `${itemOf(request)}.txt`, content: 'New' })
      return itemOf(request) === 'a' ? 'TASK FAILED: half done' : 'Done'
    }
    dsh.write({ 'edit.yaml': `${start}items: [a, b]\nisolation: worktree` })
    const [unapplied] = (await job('edit.yaml')).match(/run-\w+/)!
    const stored = dirname(runFolders(dsh)[0])
    writeFileSync(join(stored, 'notes.txt'), 'Not ours')
    symlinkSync(dsh.workspace, join(stored, run, 'link'))
    expect((await session.command('/swarm clean')).text).toBe('Removed 0 runs older than 30 days, and freed 0 B.')
    expect((await session.command('/swarm clean 0')).text).toMatch(
      /^Removed 4 runs .* kB\. Kept 1 run with unapplied edits\.$/,
    )
    expect(runFolders(dsh).map((folder) => basename(folder))).toEqual([unapplied])
    expect(readdirSync(stored)).toEqual(expect.arrayContaining(['notes.txt', 'snapshots']))
    expect(existsSync(join(dsh.workspace, 'out.csv'))).toBe(true)
  })
})
