# Gives each row of a table one of four labels. {{text}} is the column of that name.
# Copy this file and tickets.csv, or name a table of your own, and type: /swarm run classify-tickets.yaml
description: Classify the tickets
items_file: tickets.csv
subagent_type: plain
prompt_template: |
  Classify a support ticket as billing, bug, account or request.
  Ticket: {{text}}
output_schema:
  type: object
  properties:
    kind: { enum: [billing, bug, account, request] }
  required: [kind]
output_file: classified.csv
