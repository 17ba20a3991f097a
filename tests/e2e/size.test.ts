import { describe, expect, test } from 'vitest'
import { call, elements, headless, hosts, isLead, lead, leadSaw, parseEnvelope, toolResultsOf } from '../rig/index.ts'
import { batch, itemOf, lastResult, names, readLines } from './support.ts'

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

  test('runs 1,000 tasks, and counts the rows that do not fit', { timeout: 300_000 }, async () => {
    const dsh = await headless(host, {
      script: lead([batch(1000, { subagent_type: 'plain' })], (request) =>
        itemOf(request).endsWith('7') ? { status: 400, message: 'No sevens' } : `Done ${itemOf(request)}`,
      ),
    })
    await dsh.run()

    const [digest] = leadSaw(dsh.model)
    expectBounded(digest)
    const { summary, rows, run } = lastResult(dsh)
    expect(summary).toBe('completed: 900, failed: 100')
    expect(elements(digest, 'subagents')).toMatchObject([{ count: '100', text: expect.stringContaining('No sevens') }])
    expect(rows.length + Number(elements(digest, 'omitted')[0].count)).toBe(900)
    expect(readLines(run.results_file).map(({ item }) => item)).toEqual(names(1000))
  })
})
