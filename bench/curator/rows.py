"""Sends ROWS prompts to the provider at URL with Bespoke Curator, tuned for IN_FLIGHT, and prints the seconds."""

import sys
import time

from bespokelabs import curator

url, rows, in_flight = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
limits = {"max_concurrent_requests": in_flight, "max_requests_per_minute": 10**6, "max_tokens_per_minute": 10**10}
provider = {"base_url": url, "api_key": "none", **limits}
llm = curator.LLM("gpt-4o-mini", backend="openai", backend_params=provider, generation_params={"stream": False})

start = time.monotonic()
answers = llm([f"Do item-{row}" for row in range(rows)]).dataset
assert len(answers) == rows
print(time.monotonic() - start)
