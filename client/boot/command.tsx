import type { SlotProps } from '../dsh.ts'
import { Icon } from '../icons.tsx'
import { en } from '../locale/en.ts'

interface CommandNode {
  name: string
  outcome: { kind: string; text?: string } | null
}

/** The host replies in English. These are the replies that are always the same. */
const REPLIES = ['replyOn', 'replyOff', 'replyIsOn', 'replyTask', 'replyJob', 'replyNoRuns'] as const

/** The task itself is not repeated, since it follows as the user's message. */
export function CommandCard({ node: { name, outcome }, t }: { node: CommandNode } & SlotProps) {
  const [first, ...rest] = (outcome?.text ?? '…').split('\n').map((line) => {
    const key = REPLIES.find((key) => en[key] === line)
    return key ? t(key) : line
  })
  return (
    <section className="swarm swarm-command" aria-label={`/${name}`} data-failed={outcome?.kind === 'error'}>
      <p>
        <Icon name="swarm" />
        <code>/{name}</code>
        <span>{first}</span>
      </p>
      {rest.length > 0 && <pre className="swarm-plain">{rest.join('\n')}</pre>}
    </section>
  )
}
