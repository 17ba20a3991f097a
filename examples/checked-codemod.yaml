# One worker rewrites each file. Its edits land only if the tests pass, in its own worktree and merged with the others.
# Copy this file into your project, set items_glob and check, and type: /swarm run checked-codemod.yaml
description: Replace var
items_glob: "shop/{cart,money}.mjs"
prompt_template: |
  Replace each var in one file with const, or with let where it is assigned again. Change nothing else.
  The file is {{item}}
check: node shop/verify.mjs
budget_tokens: 20000000
