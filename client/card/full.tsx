import { type ReactNode, useLayoutEffect, useRef, useState } from 'react'

interface Props {
  label: string
  onClose(): void
  children: ReactNode
}

/** Fills the window, above all of DSH. Escape or a click beside it closes it. */
export function Full({ label, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null)
  const [opener] = useState(document.activeElement)
  // A list can only measure itself, and scroll to its place, once the dialog is open.
  const [isOpen, setOpen] = useState(false)
  useLayoutEffect(() => {
    const opened = dialog.current
    opened?.showModal()
    setOpen(true)
    return () => {
      opened?.close()
      if (opener instanceof HTMLElement) opener.focus({ preventScroll: true })
    }
  }, [opener])
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: Escape does the same
    <dialog
      ref={dialog}
      className="swarm-full"
      aria-label={label}
      tabIndex={-1}
      onCancel={(event) => event.target === dialog.current && onClose()}
      onClick={(event) => event.target === dialog.current && onClose()}
    >
      {isOpen && <div className="swarm-full-body">{children}</div>}
    </dialog>
  )
}
