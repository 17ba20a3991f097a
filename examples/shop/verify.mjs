// The project's tests. With --receipt, also those of a feature that it lacks.
import assert from 'node:assert/strict'
import { total } from './cart.mjs'
import { format } from './money.mjs'

const lines = [{ price: 250, count: 4 }]
assert.equal(format(total(lines)), '$10.00')

if (process.argv.includes('--receipt')) {
  const { receipt } = await import('./receipt.mjs')
  assert.equal(receipt(lines, 'TEN'), 'Total: $9.00')
}
