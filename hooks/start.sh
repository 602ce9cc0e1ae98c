# The SessionStart hook, on any system that has sh. It runs the program if that is installed, and otherwise
# bootstrap.py, which installs it. Once the program is installed, no other Python is started.
plugin_root=$CLAUDE_PLUGIN_ROOT

exit_with_message_to_user() {
  printf '{"systemMessage": "%s"}\n' "$1"
  exit 0
}

# Runs the command in the arguments, with its errors hidden. If the command succeeds, this script ends.
run_and_exit_on_success() {
  if "$@" 2>/dev/null; then
    exit 0
  fi
}

# `claude-memory init` installed this copy of the plugin, with a launcher for the user's own installation.
if [ -f "$plugin_root/.installed.json" ]; then
  run_and_exit_on_success "$plugin_root/bin/claude-memory" hook
  exit_with_message_to_user "claude-memory does not start, so its guards and memory are off. Reinstall it, then run: claude-memory init"
fi

# This copy came from a marketplace, and has an environment of its own.
. "$plugin_root/hooks/locate.sh"
if is_environment_built; then
  run_and_exit_on_success "$environment/bin/claude-memory" hook
elif [ -f "$environment/ready" ] && [ -f "$plugin_root/bin/claude-memory.exe" ]; then
  run_and_exit_on_success "$plugin_root/bin/claude-memory.exe" hook
fi

# The environment is missing or broken. Any of these names may be missing, or be a stub that offers to install Python.
for python in python3 python py python3.14 python3.13 python3.12 python3.11; do
  run_and_exit_on_success "$python" -I "$plugin_root/hooks/bootstrap.py"
done
run_and_exit_on_success uv run --quiet --no-project --no-config --directory "$plugin_root" python -I hooks/bootstrap.py
exit_with_message_to_user "claude-memory needs Python 3.11 or later, or uv. Install one, then start a new session."
