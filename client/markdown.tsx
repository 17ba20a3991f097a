import { MarkdownText, writeClipboard } from '@deepseek-ai/dsh-client-ui-primitives'
import { useMemo, useState } from 'react'
import { Boundary } from './boot/slot.tsx'
import type { Translate } from './locale/index.ts'
import { IconButton } from './parts.tsx'

/** `text` comes from the core, which has made it safe to render. */
export function Markdown({ t, text }: { t: Translate; text: string }) {
  const [copyLabel, copiedLabel, footnotes] = [t('copy'), t('copied'), t('footnotes')]
  const labels = useMemo(() => ({ code: { copyLabel, copiedLabel }, footnotes }), [copyLabel, copiedLabel, footnotes])
  return (
    <div className="swarm-answer">
      <Boundary fallback={() => <pre className="swarm-plain">{text}</pre>}>
        <MarkdownText text={text} labels={labels} codeLabels={labels.code} />
      </Boundary>
    </div>
  )
}

export function CopyButton({ t, label, text }: { t: Translate; label: string; text: string }) {
  const [copied, setCopied] = useState<string>()
  const copy = () =>
    writeClipboard(text).then(
      (done) => setCopied(done === false ? undefined : text),
      () => {},
    )
  const isCopied = copied === text
  return <IconButton icon={isCopied ? 'completed' : 'copy'} label={isCopied ? t('copied') : label} onClick={copy} />
}
