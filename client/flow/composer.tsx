// The user's message to one role.

import { type KeyboardEvent, useEffect, useRef, useState } from 'react'
import { Button, IconButton } from '../parts.tsx'
import type { Flow } from './model.ts'

/** The host takes a request of 128 KB, and a character may need six bytes in it. */
const MOST_CHARS = 20_000

/** It stays mounted while closed, so that a draft outlasts Escape. */
export function Composer({ flow: { t, overview, addressee: to, writeTo, send, setFollowing } }: { flow: Flow }) {
  const [drafts, setDrafts] = useState(new Map<string, string>())
  const [isSending, setSending] = useState(false)
  const field = useRef<HTMLTextAreaElement>(null)
  useEffect(() => void (to && field.current?.focus()), [to])
  if (!to || overview.standing === 'terminated') return null

  const text = drafts.get(to) ?? ''
  const setText = (text: string) => setDrafts((old) => new Map(old).set(to, text))
  const isTooLong = text.length > MOST_CHARS
  const canSend = text.trim() !== '' && !isTooLong && !isSending
  const submit = async () => {
    if (!canSend) return
    setSending(true)
    if (await send({ write: { to, text } })) {
      setText('')
      setFollowing(true)
    }
    setSending(false)
  }
  const onKeyDown = (event: KeyboardEvent) => {
    const isSubmit = event.key === 'Enter' && !event.shiftKey
    if (event.nativeEvent.isComposing || !(isSubmit || event.key === 'Escape')) return
    event.preventDefault()
    event.stopPropagation()
    if (isSubmit) void submit()
    else writeTo()
  }
  const isBusy = overview.roles.some(({ name, turn }) => name === to && turn !== null)
  return (
    <div className="swarm-composer">
      <textarea
        ref={field}
        rows={1}
        aria-label={t('flow.messageFor', { name: to })}
        placeholder={t('flow.messageFor', { name: to })}
        value={text}
        readOnly={isSending}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <Button label={t('flow.send')} aria-disabled={!canSend} onClick={submit} />
      <IconButton icon="close" label={t('flow.close')} onClick={() => writeTo()} />
      {(isTooLong || isBusy) && (
        <small role="status">
          {isTooLong ? t('flow.tooLong', { count: MOST_CHARS }) : t('flow.busy', { name: to })}
        </small>
      )}
    </div>
  )
}
