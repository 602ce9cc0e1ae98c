# Given $root, sets $data and $environment. Every hook reads this, so it starts no process.
while IFS='"' read -r _ key _ version _; do
  [ "$key" = version ] && break
done <"$root/.claude-plugin/plugin.json"
case $CLAUDE_PLUGIN_DATA in
  *[/\\]tell-once*) data=$CLAUDE_PLUGIN_DATA ;;
  *)
    # The Bash tool has no CLAUDE_PLUGIN_DATA, or another plugin's. The folder is named after the marketplace.
    data=
    for found in "${CLAUDE_CONFIG_DIR:-$HOME/.claude}"/plugins/data/tell-once-*; do
      [ -f "$found/$version/ready" ] && data=$found && break
      [ -z "$data" ] || [ -x "$found/bin/claude-memory" ] && data=$found
    done
    ;;
esac
environment=$data/$version
# A project's settings for its own Python are not for ours.
unset PYTHONPATH PYTHONHOME
# An environment's Python can be uninstalled from under it.
is_built() { [ -f "$environment/ready" ] && [ -x "$environment/bin/python" ]; }
