import type { Context, Tool } from './types.ts'

/**
 * In code mode DSH 0.1 puts tool descriptions into the system prompt, where an unknown `{{name}}` ends every turn.
 * This makes each placeholder that our tools mention stand for itself.
 */
export function keepPlaceholders(ctx: Context, tools: Tool[]) {
  const mentioned = JSON.stringify(tools).matchAll(/\{\{(\w+)\}\}/g)
  const variables = Object.fromEntries([...mentioned].map(([placeholder, name]) => [name, placeholder]))
  ctx.on('system-prompt/assemble', async (_assembly, _context, next) => {
    const assembly = await next()
    return { ...assembly, variables: { ...variables, ...assembly.variables } }
  })
}
