# Sourced by build.sh: llama.cpp and a small public model, for the benchmark's optional cases.

LOCAL_MODEL=HuggingFaceTB/SmolLM2-360M-Instruct

llama_ok() { llama-server --version >/dev/null 2>&1; }

# Prints the path of the server, and that of the model.
need_local_model() {
  local file=$CACHE/${LOCAL_MODEL#*/}.gguf venv=$CACHE/gguf
  CONDA=$CACHE/llama from_conda llama_ok 'llama.cpp=*=cpu*' ||
    fail "missing llama-server. Install llama.cpp, or micromamba."
  if [ ! -f "$file" ]; then
    need_python
    say "Fetching $LOCAL_MODEL and converting it into $file"
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet gguf huggingface_hub ml_dtypes safetensors >&2
    "$venv/bin/python" bench/local-model/convert.py $LOCAL_MODEL "$file.part" >&2
    mv "$file.part" "$file"
  fi
  command -v llama-server
  echo "$file"
}
