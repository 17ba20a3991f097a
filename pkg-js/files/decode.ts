import { isUtf8 } from 'node:buffer'
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding.js'
import type { FileText } from '../../generated/core.js'

export function decode(bytes: Uint8Array): FileText {
  const isLegacy = !isUtf8(bytes) && !getBOMEncoding(bytes)
  return { text: legacyHookDecode(bytes, isLegacy ? 'gb18030' : 'utf-8'), isLegacy }
}
