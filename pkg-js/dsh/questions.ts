import type { Question, UserAnswer } from '../../generated/core.js'
import { codeOf } from './messages.ts'
import type { Agent, Context } from './types.ts'

/** Never throws. Words that the user typed count before a choice. */
export async function askUser(
  ctx: Context,
  agent: Agent,
  question: Question,
  signal: AbortSignal,
): Promise<UserAnswer> {
  const { options, ...rest } = question
  const questions = [{ id: 'swarm', ...rest, ...(options.length > 0 && { options }) }]
  try {
    const reply = await ctx.get('userQuestions')?.ask({ agent, signal, questions })
    const given = reply?.answers[0]?.custom || reply?.answers[0]?.selected.join(', ')
    return given ? { given } : reply ? 'cancelled' : 'nobody'
  } catch (error) {
    return codeOf(error) === 'NO_PROVIDER' ? 'nobody' : 'cancelled'
  }
}
