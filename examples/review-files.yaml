# One read-only worker reviews each source file, and another merges what they found.
# Copy this file into your project, set items_glob, and type: /swarm run review-files.yaml
description: Review the source files
items_glob: "src/**/*.{c,cpp,go,java,js,jsx,py,rs,ts,tsx}"
subagent_type: explore
prompt_template: |
  Review one file for bugs: wrong results, lost data and errors that go unchecked. Leave style alone.
  Give each bug's line and say why it is wrong. If you find none, answer "None".
  The file is {{item}}
synthesize: true
output_file: review.md
budget_tokens: 20000000
