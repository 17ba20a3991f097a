import { Icon } from '../icons.tsx'

interface CommandNode {
  name: string
  outcome: { kind: string; text?: string } | null
}

/** The task itself is not repeated, since it follows as the user's message. */
export function CommandCard({ node: { name, outcome } }: { node: CommandNode }) {
  const [first, ...rest] = (outcome?.text ?? '…').split('\n')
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

type Selector<State> = <Part>(select: (state: State) => Part) => Part

interface Nodes {
  nodes?: readonly (CommandNode & { kind: string })[]
}

/** From 0.1.2, the chat's nodes have a hook of their own. */
export interface DockProps {
  useSession: Selector<Nodes & { blank?: boolean }>
  useChat?: Selector<{ legacy?: Nodes }>
}

/** DSH shows no chat until a session has had a turn, so there the latest reply stands above the composer. */
export function FirstReply({ command, ...props }: DockProps & { command: string }) {
  const isBlank = props.useSession(({ blank }) => blank)
  return isBlank && <LatestReply {...props} command={command} />
}

function LatestReply({ useSession, useChat, command }: DockProps & { command: string }) {
  // biome-ignore lint/correctness/useHookAtTopLevel: a host has the one or the other for good
  const nodes = useChat ? useChat(({ legacy }) => legacy?.nodes) : useSession(({ nodes }) => nodes)
  const node = nodes?.findLast(({ kind, name }) => kind === 'command' && name === command)
  return (
    node && (
      <div className="swarm-first-reply">
        <CommandCard node={node} />
      </div>
    )
  )
}
