# A real SSH server and client, for the example that runs tools on another machine.
conda_programs ssh openssh
# Run by root, sshd wants an account and an empty folder to drop its rights to.
if [ "$(id -u)" = 0 ]; then
  id sshd >/dev/null 2>&1 || useradd --system --shell /usr/sbin/nologin sshd
  mkdir -p /var/empty
fi
