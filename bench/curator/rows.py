"""Sends ROWS prompts to the provider at URL with Bespoke Curator, tuned for IN_FLIGHT, and prints the seconds."""

import sys
import time


def stay_on_loopback(event, args):
    if event == "socket.getaddrinfo" and args[0] != "127.0.0.1":
        raise OSError(f"the benchmark does not reach {args[0]}")


sys.addaudithook(stay_on_loopback)

# This points tiktoken at the tokenizer that comes with LiteLLM. Curator would otherwise download it.
import litellm.litellm_core_utils.default_encoding
from bespokelabs import curator

url, rows, in_flight = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
limits = {"max_concurrent_requests": in_flight, "max_requests_per_minute": 10**6, "max_tokens_per_minute": 10**10}
provider = {"base_url": url, "api_key": "none", **limits}
llm = curator.LLM("gpt-4o-mini", backend="openai", backend_params=provider, generation_params={"stream": False})

start = time.monotonic()
answers = llm([f"Do item-{row}" for row in range(rows)]).dataset
assert len(answers) == rows
print(time.monotonic() - start)
