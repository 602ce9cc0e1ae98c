# SessionStart, wherever there is an sh. Once the program is installed, no Python starts but its own.
root=$CLAUDE_PLUGIN_ROOT
say() {
  printf '{"systemMessage": "%s"}\n' "$1"
  exit 0
}

if [ -f "$root/.installed.json" ]; then
  "$root/bin/claude-memory" hook 2>/dev/null && exit 0
  say "claude-memory does not start, so its guards and memory are off. Reinstall it, then run: claude-memory init"
fi

. "$root/hooks/locate.sh"
if is_built; then
  "$environment/bin/claude-memory" hook 2>/dev/null && exit 0
elif [ -f "$environment/ready" ] && [ -f "$root/bin/claude-memory.exe" ]; then
  "$root/bin/claude-memory.exe" hook 2>/dev/null && exit 0
fi

# A name may be missing, or a stub that only offers to install Python.
for python in python3 python py python3.14 python3.13 python3.12 python3.11; do
  "$python" -I "$root/hooks/bootstrap.py" 2>/dev/null && exit 0
done
uv run --quiet --no-project --no-config --directory "$root" python -I hooks/bootstrap.py 2>/dev/null && exit 0
say "claude-memory needs Python 3.11 or later, or uv. Install one, then start a new session."
