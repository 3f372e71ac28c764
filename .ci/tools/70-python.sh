# A second Python for the install tests, with Harbor, which needs 3.12 or newer. Neither goes on PATH.
once python-3.13 micromamba create -y -q -p "$TOOLS/python-3.13" -c conda-forge python=3.13
conda_programs uv uv
once harbor-venv uv venv --quiet --clear --python "$TOOLS/python-3.13/bin/python" "$TOOLS/harbor-venv"
once harbor uv pip install --quiet --python "$TOOLS/harbor-venv" harbor==0.26.0
debian_programs bubblewrap
