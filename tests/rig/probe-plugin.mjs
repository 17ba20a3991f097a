export const inject = ['tools', 'commands']

export function apply(ctx) {
  ctx.commands.register({
    name: 'echo',
    description: 'Repeats its input',
    input: { hint: 'text' },
    handler: ({ rawInput }) => ({ kind: 'success', text: rawInput.trim() }),
  })
}
