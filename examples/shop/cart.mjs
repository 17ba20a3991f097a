export function total(lines) {
  var sum = 0
  for (var { price, count } of lines) sum += price * count
  return sum
}
