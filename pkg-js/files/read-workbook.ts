// A workbook's sheet as CSV, with each value as Excel shows it. The core then finds the header, as in any other table.

import { convertBinary } from '@borgar/xlsx-convert'
import { format, getFormatDateInfo, isDateFormat } from 'numfmt'

type Workbook = Awaited<ReturnType<typeof convertBinary>>
type Sheet = Workbook['sheets'][number]
/** By row, then by column. */
type Rows = Map<number, string[]>

const DAYS_TO_1904 = 1462
/** Merged cells further down than this are data. */
const HEADER_ROWS = 10

/** A sheet with no more values than this, all in one column, is a cover if a larger one follows. */
const COVER_CELLS = 3

const letters = (name: unknown) => `${name}`.toLowerCase().replace(/[\s_-]/g, '')

/** The first visible sheet that has data. One that has the template's columns goes before one that has not. */
function choose({ sheets }: Workbook, columns: string[]) {
  const filled = sheets
    .filter(({ hidden }) => !hidden)
    .map((sheet) => ({
      sheet,
      cells: Object.entries(sheet.cells).filter(([, { v, f }]) => f !== undefined || `${v ?? ''}`.trim()),
    }))
    .filter(({ cells }) => cells.length > 0)
  const named = filled.find(
    ({ cells }) =>
      columns.length > 0 && columns.every((name) => cells.some(([, { v }]) => letters(v) === letters(name))),
  )
  const table = filled.find(
    ({ cells }) => cells.length > COVER_CELLS || new Set(cells.map(([at]) => placeOf(at).column)).size > 1,
  )
  return (named ?? table ?? filled[0])?.sheet ?? sheets[0]
}

export async function firstSheet(bytes: Uint8Array, columns: string[] = []) {
  const workbook = await convertBinary(Buffer.from(bytes), 'items.xlsx')
  const sheet = choose(workbook, columns)
  const rows = rowsOf(workbook, sheet)
  spreadMerged(rows, sheet.merges ?? [])
  const width = [...rows.values()].reduce((most, row) => Math.max(most, row.length), 0)
  const quoted = (text = '') => text && `"${text.replaceAll('"', '""')}"`
  const line = (row: string[]) => Array.from({ length: width }, (_, column) => quoted(row[column])).join(',')
  const lines = [...rows].sort(([a], [b]) => a - b).map(([, row]) => line(row))
  return { sheet: sheet.name, csv: `\ufeffsep=,\n${lines.join('\n')}` }
}

function placeOf(address: string) {
  const [, letters = '', row] = address.match(/([A-Z]+)(\d+)/) ?? []
  return { row: Number(row), column: [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1 }
}

function rowsOf({ styles, calculationProperties }: Workbook, { cells }: Sheet) {
  const rows: Rows = new Map()
  const epoch = calculationProperties?.epoch === 1904 ? DAYS_TO_1904 : 0
  for (const [address, { v: value, f: formula, s: style }] of Object.entries(cells)) {
    if (value === undefined && formula !== undefined) throw new Error(`the formula in ${address} has no stored result`)
    if (value == null || value === '') continue
    const { row, column } = placeOf(address)
    const texts = rows.get(row) ?? []
    texts[column] = shown(value, styles?.[style ?? 0]?.numberFormat, epoch)
    rows.set(row, texts)
  }
  return rows
}

function shown(value: string | number | boolean, pattern = 'General', epoch: number) {
  if (typeof value === 'string') return value
  if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE'
  // In a narrow column Excel would round, but it keeps 15 digits.
  const whole = String(Number(value.toPrecision(15)))
  if (/^(general|@|)$/i.test(pattern)) return whole
  try {
    if (!isDateFormat(pattern)) return format(pattern, value, { nbsp: false }).trim()
    const { year, month, day, hours, minutes } = getFormatDateInfo(pattern)
    if (!(year || month || day)) return format(/\[[hms]+\]/i.test(pattern) ? pattern : 'hh:mm:ss', value)
    return format(hours || minutes ? 'yyyy-mm-dd"T"hh:mm:ss' : 'yyyy-mm-dd', value + epoch)
  } catch {
    return whole
  }
}

/** A cell that is merged downwards counts for each of its rows. In a header of two rows it counts for the lower one. */
function spreadMerged(rows: Rows, merges: string[]) {
  const ranges = merges.map((range) => range.split(':').map(placeOf)).filter((range) => range.length === 2)
  const across = ranges.filter(([from, to]) => to.column > from.column && from.row <= HEADER_ROWS)
  const last = [...rows.keys()].reduce((most, row) => Math.max(most, row), 0)
  for (const [from, to] of ranges.filter(([from, to]) => to.row > from.row)) {
    const top = rows.get(from.row)
    const text = top?.[from.column]
    if (!top || text === undefined) continue
    for (let row = from.row + 1; row <= Math.min(to.row, last); row++) {
      const below = rows.get(row)
      if (below) below[from.column] = text
    }
    if (across.some(([start, end]) => start.row === from.row && end.row < to.row)) top[from.column] = ''
  }
}
