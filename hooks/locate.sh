# Given $root, sets $data and $environment. Every hook reads this, so it starts no process.
# The Bash tool has no CLAUDE_PLUGIN_DATA, or another plugin's.
case $CLAUDE_PLUGIN_DATA in
  *[/\\]tell-once-*) data=$CLAUDE_PLUGIN_DATA ;;
  *) data=${CLAUDE_CONFIG_DIR:-$HOME/.claude}/plugins/data/tell-once-claude-memory ;;
esac
while IFS='"' read -r _ key _ version _; do
  [ "$key" = version ] && break
done <"$root/.claude-plugin/plugin.json"
environment=$data/$version

# An environment's Python can be uninstalled from under it.
is_built() { [ -f "$environment/ready" ] && [ -x "$environment/bin/python" ]; }
