declare module '*.css' {
  const text: string
  export default text
}

declare module '@deepseek-ai/dsh-client-ui-primitives' {
  interface CodeLabels {
    copyLabel: string
    copiedLabel: string
  }
  /** 0.1 reads `codeLabels`. 0.2 reads `labels`, and throws on a code fence without them. */
  export const MarkdownText: import('react').ComponentType<{
    text: string
    codeLabels: CodeLabels
    labels: { code: CodeLabels; footnotes: string }
  }>
  export function writeClipboard(text: string): Promise<unknown>
}
