import { type FocusEvent, useLayoutEffect, useRef } from 'react'

/**
 * A control often goes once it has done its work, and the browser then drops the focus to the page. With these props an
 * element keeps it: on the control's row if that is still there, and otherwise on itself.
 */
export function useKeptFocus() {
  const ref = useRef<HTMLElement>(null)
  const last = useRef<{ control: Element; line?: HTMLElement | null } | undefined>(undefined)
  useLayoutEffect(() => {
    const { control, line } = last.current ?? {}
    if (!control || control.isConnected) return
    last.current = undefined
    const root = ref.current?.querySelector<HTMLElement>('dialog[open]') ?? ref.current
    if (document.activeElement === document.body) (line?.isConnected ? line : root)?.focus({ preventScroll: true })
  })
  return {
    ref,
    tabIndex: -1,
    onFocus({ target }: FocusEvent) {
      last.current = { control: target, line: target.closest('.swarm-row')?.querySelector<HTMLElement>('.swarm-line') }
    },
    // Some browsers tell of a removal as a blur, before the element is gone. A window that loses the focus keeps its own.
    onBlur({ target }: FocusEvent) {
      setTimeout(() => {
        const hasLeft = last.current?.control === target && target.isConnected && document.activeElement !== target
        if (hasLeft) last.current = undefined
      })
    },
  }
}
