# Each task starts once those that it needs have landed, with their answers and their edits. The check fails until the
# feature is whole, so it judges the final tree.
# Copy this file into your project, rewrite the items and check, and type: /swarm run build-feature.yaml
description: Receipts with discount codes
objective: The shop prints a receipt, and the code TEN takes 10% off.
prompt_template: |
  Do your part and no other. Answer with the names that you export.
  Your part: {{item}}
items:
  - id: codes
    item: Write shop/codes.mjs, which gives the rate of a discount code, and 0 for an unknown one.
  - id: label
    item: Write shop/label.mjs, which turns cents into a line such as "Total" with a colon and the amount.
  - id: discount
    item: Write shop/discount.mjs, which gives a cart's total after a code.
    after: [codes]
  - id: receipt
    item: Write shop/receipt.mjs, which exports receipt(lines, code).
    after: [discount, label]
check: node shop/verify.mjs --receipt
budget_tokens: 20000000
