import { Component, type ComponentType, type ReactNode } from 'react'
import type { Context, SlotProps } from '../dsh.ts'
import { describe } from '../request.ts'

export const NAMESPACE = 'swarm'

interface Props {
  children: ReactNode
  fallback(problem: string, retry: () => void): ReactNode
}

/** DSH blanks every card of a slot, until the next reload, once one of them throws. */
export class Boundary extends Component<Props, { problem?: string }> {
  override state: { problem?: string } = {}

  static getDerivedStateFromError = (error: unknown) => ({ problem: describe(error) })

  override render() {
    const { problem } = this.state
    if (problem === undefined) return this.props.children
    return this.props.fallback(problem, () => this.setState({ problem: undefined }))
  }
}

export function slot<Own>(ctx: Context, name: string, options: object, View: ComponentType<Own & SlotProps>) {
  const Guarded = (props: Own & SlotProps) => (
    <Boundary fallback={(problem) => <p role="alert">{`dsh-swarm-wasm: ${problem}`}</p>}>
      <View {...props} />
    </Boundary>
  )
  ctx.slots.inject(name, () => ctx.slots.register({ name, locale: NAMESPACE, ...options }, Guarded))
}
