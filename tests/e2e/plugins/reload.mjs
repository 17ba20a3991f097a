// /reload unloads the swarm plugin and loads it again, as DSH does when its row or its package changes.

export const inject = ['commands', 'loader']

export function apply(ctx) {
  ctx.commands.register({
    name: 'reload',
    description: 'Reloads the swarm plugin',
    async handler() {
      await [...ctx.loader.entries()].find((entry) => entry.options.id === 'swarm').fiber.restart()
      return { kind: 'success' }
    },
  })
}
