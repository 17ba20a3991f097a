// Two faults keep the web profile of the 0.1.2 and 0.1.5 wheels from working.
const { readFileSync } = require('node:fs')

// Inside the executable, the asynchronous readdir ignores `withFileTypes`, so no preset can be listed.
const PROMISES = `
  import { readdirSync, statSync } from 'node:fs'
  export * from 'node:fs/promises'
  export const readdir = async (folder) =>
    readdirSync(folder).map((name) => Object.assign(statSync(folder + '/' + name), { name }))`

// DSH's packages resolve to stubs in the profile, which do not declare their browser halves.
const STUB = /\/node_modules\/@deepseek-ai\/[^/]+\/entry-\d+\.js$/
const behind = (stub) => JSON.parse(readFileSync(new URL(stub), 'utf8').match(/".*"/)[0])

require('node:module').registerHooks({
  resolve(specifier, context, next) {
    if (specifier === 'node:fs/promises' && context.parentURL?.includes('/dsh-agent-presets/')) {
      return { url: `data:text/javascript,${encodeURIComponent(PROMISES)}`, shortCircuit: true }
    }
    const resolved = next(specifier, context)
    return STUB.test(resolved.url) ? { ...resolved, url: behind(resolved.url) } : resolved
  },
})
