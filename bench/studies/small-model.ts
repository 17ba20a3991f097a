import { batch, readLines } from '../../tests/e2e/support.ts'
import { parseEnvelope } from '../../tests/rig/envelope.ts'
import { Headless } from '../../tests/rig/headless.ts'
import { lead, leadSaw } from '../../tests/rig/scripts.ts'
import { LOCAL_ROUTE, startLocalModel } from '../local-model/server.ts'
import type { Study } from './study.ts'

const THINGS = ['kettle', 'jacket', 'novel', 'hotel', 'camera', 'soup']
const REVIEWS = {
  positive: ['I love this THING, it is wonderful.', 'The best THING I have had in years.'],
  negative: ['This THING is awful, and I want my money back.', 'What a disappointing THING.'],
}

export const smallModel: Study = {
  name: 'small-model',
  title: '24 made-up reviews under a two-value schema, on SmolLM2-360M-Instruct in llama.cpp',
  isOptional: true,
  async run(host) {
    const rows = Object.entries(REVIEWS).flatMap(([mood, texts]) =>
      texts.flatMap((text) => THINGS.map((thing) => ({ mood, text: text.replace('THING', thing) }))),
    )
    const call = batch(
      rows.map(({ text }) => text),
      {
        prompt_template: 'Is this review positive or negative?\n\n{{item}}',
        subagent_type: 'plain',
        model: LOCAL_ROUTE,
        output_schema: { type: 'object', properties: { mood: { enum: Object.keys(REVIEWS) } }, required: ['mood'] },
      },
    )
    const local = await startLocalModel(2)
    const dsh = new Headless(host, { rows: [local.row], script: lead([call]) })
    try {
      await (await dsh.open()).run()
      const results = readLines(parseEnvelope(leadSaw(dsh.model)[0]).run.results_file)
      const fitting = results.filter(({ outcome }) => outcome === 'completed')
      const wasCorrected = ({ item }) =>
        local.log.some(({ body }) => body.includes(item) && body.includes('"assistant"'))
      return [
        ['rows that fit at the first try', fitting.filter((row) => !wasCorrected(row)).length, { least: 16 }],
        ['rows that fit in the end', fitting.length],
        [
          'rows that are right',
          fitting.filter(({ index, result }) => JSON.parse(result).mood === rows[index].mood).length,
          { least: 18 },
        ],
      ]
    } finally {
      await dsh.close()
      local.close()
    }
  },
}
