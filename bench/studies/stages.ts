import { batch, names } from '../../tests/e2e/support.ts'
import { call, lead, taskOf } from '../../tests/rig/scripts.ts'
import { median } from '../probe.ts'
import { requireAll, type Study, trial } from './study.ts'

const ITEMS = 48

export const stages: Study = {
  name: 'stages',
  title: `find then verify for ${ITEMS} items, with 4 s requests and one finder of 8 s`,
  async run(host) {
    const worker = (request) => ({
      text: `Seen ${taskOf(request)}`,
      durationMs: taskOf(request) === 'Do item-40' ? 8000 : 4000,
    })
    const pipeline = call('workflow', {
      meta: { name: 'verify', description: 'Find, then verify' },
      script: "return pipeline(args.items, (item) => agent('Do ' + item), (found) => agent('Verify ' + found))",
      args: { items: names(ITEMS) },
    })
    const ours = await trial(host, {
      script: lead([batch(ITEMS, { then: [{ prompt_template: 'Verify {{result}}' }] })], worker),
    })
    const theirs = await trial(host, { install: false, rows: host.workflowPool(16), script: lead([pipeline], worker) })
    const plain = await trial(host, { script: lead([batch(8, { subagent_type: 'plain' })]) })
    requireAll(ours.result, ITEMS)
    const bytes = ({ workers }: typeof ours) => median(workers.map(({ request }) => request.bytes))
    return [
      ['seconds (the floor is 12)', ours.seconds],
      ["times faster than workflow's pipeline at a pool of 16", theirs.seconds / ours.seconds, { least: 2 }],
      ["bytes of a plain worker's request", bytes(plain)],
      ["times smaller than a workflow worker's", bytes(theirs) / bytes(plain), { least: 5 }],
    ]
  },
}
