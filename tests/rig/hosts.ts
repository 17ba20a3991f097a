import { join } from 'node:path'
import { cache } from './paths.ts'
import { choose } from './program.ts'
import { type Connect, connect01, connect02 } from './web-api.ts'

/** A row of a DSH patch file. */
export type Row = Record<string, unknown>

export interface Host {
  name: '0.1' | '0.2'
  version: string
  bin: string
  provider: string
  defaultModel: string
  otherModel: string
  /** The tools mode, and the web preset, in which the model calls tools from a program. */
  codeMode: string
  /** Rows that can reach a server other than the model. */
  outboundRows: { headless: string[]; web: string[] }
  webEnv: Record<string, string>
  connect: Connect
  /** Where the GUI records that its first-visit notice was read. */
  welcomeNotice: { namespace: string; version: string }
  /** Rows that let the headless profile's `workflow` tool run this many agents at once. */
  workflowPool(size: number): Row[]
}

/** DSH 0.2's limits on subagents. A patch replaces a row's whole config, so give every value that matters. */
export const subagentLimits = (config: { maxActiveSubagents?: number; maxDepth?: number }): Row => ({
  id: 'subagent',
  config,
})

const outbound02 = ['web-search-deepseek', 'web-deepseek-api', 'deepseek-account', 'llm-deepseek-account']

export const allHosts: Host[] = [
  {
    name: '0.1',
    version: '0.1.0-rc.8',
    bin: join(cache, 'hosts/0.1/node_modules/.bin/dsh'),
    provider: 'deepseek-official',
    defaultModel: 'deepseek-v4-flash',
    otherModel: 'deepseek-v4-pro',
    codeMode: 'code',
    outboundRows: { headless: ['web-search-deepseek'], web: ['web-search-deepseek'] },
    webEnv: {},
    connect: connect01,
    welcomeNotice: { namespace: 'ui-onboarding', version: '2026-08-13.1' },
    workflowPool: (size) => [
      { id: 'workflow-worker-thread', config: { provider: 'spawn', maxConcurrentAgents: size } },
    ],
  },
  {
    name: '0.2',
    version: '0.2.1-rc.2',
    bin: join(cache, 'hosts/0.2/venv/bin/dsh'),
    provider: 'deepseek-official',
    defaultModel: 'deepseek-flash',
    otherModel: 'deepseek-v4-pro',
    codeMode: 'ptc',
    outboundRows: {
      headless: outbound02,
      web: [...outbound02, 'account-controller', 'ui-settings-account'],
    },
    webEnv: { NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, 'picker-hook.cjs'))}` },
    connect: connect02,
    welcomeNotice: { namespace: 'ui-settings-general', version: '2026-09-28.1' },
    workflowPool: (size) => [
      { id: 'workflow-ptc', config: { provider: 'spawn', maxConcurrentAgents: size } },
      { id: 'ptc-runtime', config: { maxPendingCalls: 512 } },
      subagentLimits({ maxActiveSubagents: size }),
    ],
  },
]

export const hostNamed = (name: string) => choose('host', allHosts, name)

/** Both hosts, or the one that SWARM_HOST names. */
export const hosts = process.env.SWARM_HOST ? [hostNamed(process.env.SWARM_HOST)] : allHosts
