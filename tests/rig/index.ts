import { onTestFailed, onTestFinished } from 'vitest'
import { Headless } from './headless.ts'
import type { Home, Options } from './home.ts'
import type { Host } from './hosts.ts'
import { Web } from './web.ts'

export { until } from '../model/until.ts'
export { tarball } from './build.ts'
export { elements, parseEnvelope } from './envelope.ts'
export { everyRelease, hosts, subagentLimits } from './hosts.ts'
export { forcedPanicWasm, repository } from './paths.ts'
export * from './scripts.ts'

function forThisTest<T extends Home>(home: T) {
  onTestFinished(() => home.close())
  onTestFailed(() => {
    const lines = home.model.log.slice(-20).map(({ request: { agentId, step, messages }, outcome }) => {
      const last = messages.slice(-2).map(({ text }) => JSON.stringify(text.slice(0, 150)))
      return `${agentId.slice(0, 12)} step ${step} ${outcome}: ${last.join(' ')}`
    })
    console.error(['The last requests:', ...lines].join('\n'))
  })
  return home.open()
}

export const headless = (host: Host, options?: Options) => forThisTest(new Headless(host, options))

export const web = (host: Host, options?: Options) => forThisTest(new Web(host, options))
