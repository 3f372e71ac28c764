# The real Pi, and the programs that it needs.
conda_programs base 'nodejs>=22.19' fd-find ripgrep
npm_programs pi @earendil-works/pi-coding-agent@1.11.0
