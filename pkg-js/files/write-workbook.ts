// An output file as a workbook. Its cells are text or numbers, never formulas.

import writeExcelFile from 'write-excel-file/node'

/** Excel refuses a workbook that has a longer cell. */
const CELL_CHARS = 32_767
const CLIPPED = '… [clipped]'

/** A number only where Excel would show the very same digits, so `007` and `1.10` stay text. */
function cell(text: string) {
  if (/^-?\d[\d.]{0,10}$/.test(text) && String(Number(text)) === text) return { type: Number, value: Number(text) }
  const value = text.length > CELL_CHARS ? text.slice(0, CELL_CHARS - CLIPPED.length).toWellFormed() + CLIPPED : text
  return text === '' ? null : { type: String, value }
}

export function workbookOf(lines: string) {
  const values: (string[] | string)[] = lines.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []))
  const [header = [], ...rows] = values.filter((value) => typeof value !== 'string')
  const names = header.map((value) => ({ type: String, value, fontWeight: 'bold' as const }))
  const results = { sheet: 'Results', stickyRowsCount: 1, data: [names, ...rows.map((row) => row.map(cell))] }
  const synthesis = values
    .filter((value) => typeof value === 'string')
    .map((text) => ({
      sheet: 'Synthesis',
      columns: [{ width: 120 }],
      data: text.split('\n').map((line) => [cell(line)]),
    }))
  return writeExcelFile([results, ...synthesis]).toBuffer()
}
