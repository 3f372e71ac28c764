# The embedding model of document search, in a cache like the one that pith fills on first use.
conda_programs uv uv
once embedding-cache uvx --quiet --from huggingface_hub hf download --quiet Xenova/all-MiniLM-L6-v2 \
  onnx/model_quantized.onnx config.json tokenizer.json tokenizer_config.json special_tokens_map.json \
  --cache-dir "$TOOLS/models/cache"
