import { runFolders } from '../../tests/e2e/support.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { call, isLead } from '../../tests/rig/scripts.ts'
import { Web } from '../../tests/rig/web.ts'
import { lengthenTeam, WORDS } from '../history.ts'
import { median, PROBE, probed } from '../probe.ts'
import type { Finding, Study } from './study.ts'

/** A stored team of this size is reopened, and then gets 20 calls of each of these. */
async function run(host: Host, messages: number) {
  const calls = [
    call('swarm_send_to', { to: 'a', content: WORDS }),
    call('swarm_list_children'),
    call('swarm_set_context', { key: 'k', value: 'v' }),
    call('swarm_memory_write', { text: WORDS }),
    call('swarm_memory_query', { query: 'finding reason' }),
  ]
  const pending = [
    call('swarm_spawn', { roleName: 'a' }),
    call('swarm_send_to', { to: 'a', content: WORDS, wait: true }),
  ]
  let durationMs = 0
  const script = (request) => (isLead(request) ? (pending.shift() ?? 'Done') : { text: WORDS, durationMs })
  const dsh = await new Web(host, { script, plugins: [PROBE] }).open()
  try {
    const session = await dsh.createSession()
    await session.prompt()
    await dsh.process.kill('SIGTERM')
    lengthenTeam(runFolders(dsh)[0], messages)
    await dsh.start()
    durationMs = 60_000
    pending.push(...calls.map(({ toolCalls }) => ({ toolCalls: Array(20).fill(toolCalls![0]) })))
    await session.prompt()
    const seen = probed(dsh)
    const times = Object.values(Object.groupBy(seen.calls, ({ name }) => name)).map((all) =>
      median(all!.map(({ ms }) => ms)),
    )
    return { reopenMs: seen.steps[0], callMs: Math.max(...times) }
  } finally {
    await dsh.close()
  }
}

export const teams: Study = {
  name: 'teams',
  title: 'a team with a long history',
  async run(host): Promise<Finding[]> {
    const [short, long] = [await run(host, 100), await run(host, 10_000)]
    return [
      ['median ms of the slowest tool, at 100 messages', short.callMs, { most: 5 }],
      ['the same at 10,000', long.callMs, { most: 5 }],
      ["ms to prepare the lead's first step after a restart, at 100 messages", short.reopenMs],
      ['the same at 10,000', long.reopenMs, { most: 200 }],
    ]
  },
}
