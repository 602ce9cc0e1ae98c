# Runs each hook of the plugin in Codex or Copilot. It always exits 0, since a hook that fails may deny a tool call.
#
# Usage: other.sh codex|copilot [start]     `start` marks the hook for the start of a session.
client=$1
event=$2
plugin_root=$CLAUDE_PLUGIN_ROOT

case $client in
  codex) client_home=${CODEX_HOME:-$HOME/.codex} ;;
  *) client_home=${COPILOT_HOME:-$HOME/.copilot} ;;
esac
export CLAUDE_MEMORY_CLIENT="$client"

if [ -f "$client_home/claude-memory.installed.json" ]; then
  # `init --client` has added hooks to the user's own settings, and those do the work.
  # All that is left for the plugin is to build the environment of a new version.
  if [ "$event" = start ]; then
    sh "$plugin_root/hooks/start.sh" </dev/null >/dev/null
  fi
elif [ "$event" = start ]; then
  sh "$plugin_root/hooks/start.sh"
else
  "$plugin_root/bin/claude-memory" hook 2>/dev/null
fi
exit 0
