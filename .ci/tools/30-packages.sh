# Two real Pi packages and their dependencies, which tests serve from a registry on loopback.
once npm-packages npm install --silent --ignore-scripts --legacy-peer-deps --no-bin-links \
  --prefix "$TOOLS/npm/packages" pi-subagents@0.88.1 @baochunli/pi-collaborating-agents@0.4.6
conda_programs uv uv
