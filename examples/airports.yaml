# Works through a real public table: 3,376 airports of the United States, from Vega's data sets. To fetch it:
#   tar -xzf "$(npm pack --silent vega-datasets)" --strip-components=2 package/data/airports.csv
# Then type: /swarm run airports.yaml
# It stops after a sample and says what the rest will cost. /swarm resume RUN runs the rest.
description: Sort the airports by what they are named after
items_file: airports.csv
subagent_type: plain
reasoning_effort: "off"
rows_per_request: 20
prompt_template: What is the airport {{name}} in {{city}}, {{state}} named after?
output_schema:
  type: object
  properties:
    named_after: { enum: [place, person, other] }
  required: [named_after]
output_file: airports.xlsx
sample: 40
