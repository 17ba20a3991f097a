const NAME = String.raw`\p{L}\p{N}_\-`

/**
 * Points the absolute paths in a text that lie in `from` at `to`. `stays` is asked about the rest of each such path,
 * as far as that can be told from the text around it.
 */
export function relocate(text: string, from: string, to: string, stays = (_rest: string) => false) {
  const literal = from.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')
  const paths = new RegExp(
    String.raw`(?<![\w.\-])${literal}(?![\w\-]|\.\w)(?=((?:[/\\][${NAME}.@+]*[${NAME}])*))`,
    'gu',
  )
  return text.replace(paths, (found, rest) => (stays(rest) ? found : to))
}
