import { MarkdownText, writeClipboard } from '@deepseek-ai/dsh-client-ui-primitives'
import { useEffect, useMemo, useRef, useState } from 'react'
import { Boundary } from './boot/slot.tsx'
import type { Translate } from './locale/index.ts'
import { IconButton } from './parts.tsx'

/** The core breaks up what could be an image with this. */
const JOINER = '\u2060'

/** Once the text is rendered, the joiner has done its work, and must not get into what the user copies. */
function dropJoiners(root: HTMLElement) {
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT)
  for (let node = texts.nextNode(); node; node = texts.nextNode())
    if (node.nodeValue?.includes(JOINER)) node.nodeValue = node.nodeValue.replaceAll(JOINER, '')
}

/** `text` comes from the core, which has made it safe to render. */
export function Markdown({ t, text }: { t: Translate; text: string }) {
  const [copyLabel, copiedLabel, footnotes] = [t('copy'), t('copied'), t('footnotes')]
  const labels = useMemo(() => ({ code: { copyLabel, copiedLabel }, footnotes }), [copyLabel, copiedLabel, footnotes])
  const frame = useRef<HTMLDivElement>(null)
  useEffect(() => {
    const root = frame.current
    if (!root || !text.includes(JOINER)) return
    dropJoiners(root)
    // Code is drawn again when its grammar has loaded.
    const observer = new MutationObserver(() => dropJoiners(root))
    observer.observe(root, { childList: true, characterData: true, subtree: true })
    return () => observer.disconnect()
  }, [text])
  return (
    <div className="swarm-answer" ref={frame}>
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
