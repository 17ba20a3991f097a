# One worker looks for bugs in each file, and a second one, which starts afresh, checks the findings.
# Copy this file into your project, set items_glob, and type: /swarm run find-then-verify.yaml
description: Find bugs, then verify them
items_glob: "src/**/*.{c,cpp,go,java,js,jsx,py,rs,ts,tsx}"
subagent_type: explore
prompt_template: List the numbers of the lines that may give a wrong result or lose data in {{item}}
output_schema: &lines
  type: array
  items: { type: integer }
then:
  - prompt_template: A reviewer suspects the lines {{result}}. Check each one yourself in {{item}}
    output_schema:
      type: object
      properties:
        confirmed: *lines
        rejected: *lines
      required: [confirmed, rejected]
output_file: findings.md
budget_tokens: 20000000
