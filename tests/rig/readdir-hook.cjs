// In the 0.1.2 and 0.1.5 wheels, the asynchronous readdir ignores `withFileTypes` inside the executable, so their
// web profile cannot list its own presets or create a session.
const PROMISES = `
  import { readdirSync, statSync } from 'node:fs'
  export * from 'node:fs/promises'
  export const readdir = async (folder) =>
    readdirSync(folder).map((name) => Object.assign(statSync(folder + '/' + name), { name }))`

require('node:module').registerHooks({
  resolve: (specifier, context, next) =>
    specifier === 'node:fs/promises' && context.parentURL?.includes('/dsh-agent-presets/')
      ? { url: `data:text/javascript,${encodeURIComponent(PROMISES)}`, shortCircuit: true }
      : next(specifier, context),
})
