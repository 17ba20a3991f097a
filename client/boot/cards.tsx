import { type CallBlock, type ChatEvent, type Context, isFirstGeneration, type SlotProps } from '../dsh.ts'
import { Icon } from '../icons.tsx'
import { CallCard } from './call.tsx'
import { CommandCard, type DockProps, FirstReply } from './command.tsx'
import { slot } from './slot.tsx'

const NODE = 'swarm-run'

interface Shown {
  callId: string
  block: CallBlock
}

interface Match {
  event: ChatEvent
  location: unknown
}

export function registerCards(ctx: Context, tools: string[], command?: string) {
  const withNode = new Set<string>()
  for (const key of tools)
    slot(ctx, 'tool.call.toolview', { key }, ({ callId, block, sessionId, t }: Shown & SlotProps) =>
      withNode.has(callId) ? (
        <p className="swarm swarm-stub">
          <Icon name="swarm" />
          {t('stub')}
        </p>
      ) : (
        <CallCard {...{ ctx, callId, block, sessionId, t }} />
      ),
    )
  if (command) {
    slot(ctx, 'conversation.chat.commandview', { key: command }, CommandCard)
    slot<DockProps>(ctx, 'conversation.input.dock', { id: 'swarm-reply', order: 20 }, (props) => (
      <FirstReply {...props} command={command} />
    ))
  }

  // From 0.1.2, DSH folds tool views away, so there the card is a chat node, made from the same two events.
  ctx.inject(['uiConversation'], (ctx) => {
    ctx.uiConversation.events.register(chatNode(tools, withNode, isFirstGeneration(ctx)))
    slot(
      ctx,
      'conversation.chat.node',
      { key: NODE },
      ({ node, sessionId, t }: { node: { data: Shown } } & SlotProps) => (
        <CallCard {...{ ctx, sessionId, t }} {...node.data} />
      ),
    )
  })
}

const chatNode = (tools: string[], started: Set<string>, foldsWholeTurns: boolean) => ({
  kind: NODE,
  target: 'chat',
  match({ type, data }: ChatEvent) {
    if (type === 'tool/call' && tools.includes(data.name ?? '')) return { id: data.callId, role: 'start' }
    const id = type === 'tool/result' && data.message?.source.callId
    return id ? { id, role: 'update' } : null
  },
  start(_: unknown, { event: { data } }: Match): Shown {
    const callId = data.callId ?? ''
    started.add(callId)
    return { callId, block: { argsRaw: data.arguments } }
  },
  update: ({ state }: { state: Shown }, { event: { data, time } }: Match): Shown => ({
    ...state,
    block: { ...state.block, kind: 'tool-result', time, content: data.message?.content, error: data.error },
  }),
  buildViewNode: ({ key, id, state, start }: { key: string; id: string; state: Shown; start?: Match }) =>
    start
      ? {
          key,
          id,
          kind: NODE,
          target: 'chat',
          data: state,
          anchorSeq: start.event.seq,
          // 0.2 leaves a node of the turn's own tree unfolded, and 0.1 only one that is in no turn.
          location: foldsWholeTurns ? { kind: 'session' } : start.location,
          visibility: 'visible',
          groupTree: 'turn',
        }
      : null,
})
