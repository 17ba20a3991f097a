import { readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  elements,
  headless,
  hosts,
  isLead,
  lead,
  leadSaw,
  parseEnvelope,
  toolResultsOf,
  until,
  workerLog,
} from '../rig/index.ts'
import { batch, itemOf, lastResult, names, readLines, runFolders } from './support.ts'

function expectBounded(text) {
  expect(text.length).toBeLessThanOrEqual(48_000)
  expect(Buffer.byteLength(text)).toBeLessThan(50_000)
  expect(text).toMatch(/^<agent_swarm_result>.*<\/agent_swarm_result>$/s)
}

describe.each(hosts)('large runs on DSH $version', (host) => {
  test('bounds the digest of 128 long answers and one of 1 MB, and gives any of them whole', async () => {
    const text = (item) => `${item} ${'汉字 e\u0301 👩‍💻 <b> '.repeat(item === 'item-7' ? 40_000 : 2000)}.`
    const pages = []
    const dsh = await headless(host, {
      script: (request) => {
        if (!isLead(request)) return text(itemOf(request))
        const results = toolResultsOf(request)
        if (results.length === 0) return batch(128, { subagent_type: 'plain' })
        pages.push(results.at(-1))
        const cursor = elements(results.at(-1), 'next_page')[0]?.cursor
        if (pages.length > 1 && !cursor) return 'Read'
        // A small count keeps DSH from compacting the lead.
        return {
          ...call('swarm_results', { run_id: parseEnvelope(pages[0]).run.id, indexes: [7, 100], cursor }),
          usage: { input: 1 },
        }
      },
    })
    await dsh.run()

    pages.forEach(expectBounded)
    const digest = parseEnvelope(pages.shift())
    expect(digest.summary).toBe('completed: 128')
    expect(digest.rows.map((row) => row.text.split(' ')[0])).toEqual(names(128))
    expect(digest.rows.every((row) => row.text.endsWith('[clipped]'))).toBe(true)
    expect(readLines(digest.run.results_file).every(({ item, result }) => result === text(item))).toBe(true)
    const rows = pages.flatMap((page) => parseEnvelope(page).rows)
    const fetched = (item) => rows.flatMap((row) => (row.item === item ? [row.text] : [])).join('')
    expect(fetched('item-7') === text('item-7') && fetched('item-100') === text('item-100')).toBe(true)
  })

  test('turns 1,000 CSV rows into 1,000 checked rows, in order, across kill -9', { timeout: 400_000 }, async () => {
    const ids = Array.from({ length: 1000 }, (_, index) => `${index}`.padStart(4, '0'))
    const job = call('swarm_batch', {
      description: 'Classify',
      prompt_template: 'Do {{id}}',
      items_file: 'in.csv',
      subagent_type: 'plain',
      output_schema: { type: 'object', properties: { twice: { type: 'integer' } }, required: ['twice'] },
      output_file: 'out.csv',
    })
    const worker = (request) =>
      itemOf(request).endsWith('77') ? { status: 400, message: 'No sevens' } : `{"twice": ${2 * itemOf(request)}}`
    const dsh = await headless(host, {
      files: { 'in.csv': `id,text\n${ids.map((id) => `${id},行`).join('\n')}` },
      script: lead([job], worker),
    })
    const first = dsh.start()
    await until(() => workerLog(dsh.model).length >= 500, 200_000)
    await first.kill('SIGKILL')
    dsh.model.script = lead([call('swarm_batch', { resume_run: basename(runFolders(dsh)[0]) })], worker)
    await dsh.run()

    const [digest] = leadSaw(dsh.model)
    expectBounded(digest)
    const { summary, rows, run } = lastResult(dsh)
    expect(summary).toBe('completed: 990, failed: 10')
    expect(rows.filter(({ outcome }) => outcome === 'failed')).toHaveLength(10)
    expect(rows.length + Number(elements(digest, 'omitted')[0].count)).toBe(1000)
    expect(readLines(run.results_file).map(({ item }) => JSON.parse(item).id)).toEqual(ids)
    expect(readFileSync(run.output_file, 'utf8').split('\r\n').slice(1, -1)).toEqual(
      ids.map((id) => (id.endsWith('77') ? `${id},行,failed,,No sevens (HTTP 400)` : `${id},行,completed,${2 * id},`)),
    )
  })
})
