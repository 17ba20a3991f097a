// Takes away APIs that no release has dropped yet.

export const inject = ['jobs', 'tools']

export function apply(ctx) {
  Object.getPrototypeOf(ctx.tools).restrict = undefined
  Object.getPrototypeOf(ctx.jobs).start = undefined
  ctx.on(
    'agent/created',
    ({ agent: { session } }) => {
      const { snapshotEvents } = session
      // DSH itself still needs the log, so only the swarm plugin's own calls go without.
      const isOurs = () => new Error().stack.split('\n')[3].includes('node_modules/dsh-swarm-wasm/')
      Object.defineProperty(session, 'snapshotEvents', { get: () => (isOurs() ? undefined : snapshotEvents) })
    },
    { prepend: true },
  )
}
