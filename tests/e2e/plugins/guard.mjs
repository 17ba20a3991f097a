// Denies shell commands that hold one word, and asks about those that hold another, as a user's hook would.
export const inject = ['tools']

export function apply(ctx) {
  ctx.tools.guard(({ arguments: args }) => (args?.command?.includes('forbidden') ? 'Not that word.' : undefined))
  ctx.on('tools/pre-execute', (call, next) =>
    call.arguments?.command?.includes('doubtful') ? { kind: 'ask' } : next(),
  )
}
