export type Block = { type: string; [field: string]: any }

/** Both protocols take a string wherever they take a list of blocks. */
export const blocksOf = (content?: string | Block[] | null): Block[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? [])

export const textOf = (content?: string | Block[] | null): string =>
  blocksOf(content)
    .filter((block) => block.type === 'text')
    .map((block) => block.text)
    .join('')
