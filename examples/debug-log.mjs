// A DSH plugin that prints the swarm's debug log on standard error. docs/pacing.md says how to load it.

import { format } from 'node:util'

export function apply(ctx) {
  ctx.logger.exporter({
    levels: { default: 3 },
    export({ args }) {
      if (String(args[0]).startsWith('swarm:')) console.error(format(...args))
    },
  })
}
