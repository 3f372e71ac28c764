# The embedding model of document search, as a plain folder.
conda_programs uv uv
once embedding-model uvx --quiet --from huggingface_hub hf download --quiet Xenova/all-MiniLM-L6-v2 \
  onnx/model.onnx config.json tokenizer.json tokenizer_config.json special_tokens_map.json \
  --local-dir "$TOOLS/models/all-MiniLM-L6-v2"
