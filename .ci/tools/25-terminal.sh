# A real terminal that rewraps its lines, for the tests of resizing.
debian_programs tmux
