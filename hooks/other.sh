# Every hook of the plugin in Codex or Copilot, which is named in $1. It always succeeds: a failure may deny a call.
root=$CLAUDE_PLUGIN_ROOT
case $1 in
  codex) home=${CODEX_HOME:-$HOME/.codex} ;;
  *) home=${COPILOT_HOME:-$HOME/.copilot} ;;
esac
# After `init --client`, the user's own hooks do the work.
[ -f "$home/claude-memory.installed.json" ] && [ "$2" != start ] && exit 0
export CLAUDE_MEMORY_CLIENT="$1"
if [ "$2" != start ]; then
  "$root/bin/claude-memory" hook 2>/dev/null
elif [ -f "$home/claude-memory.installed.json" ]; then
  sh "$root/hooks/start.sh" </dev/null >/dev/null # It builds a new version.
else
  sh "$root/hooks/start.sh"
fi
exit 0
