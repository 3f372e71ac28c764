# The shells whose completion scripts are tested, and ps.
debian_programs fish zsh procps
