# Finds the Python environment of this version of the plugin. Every hook sources this file, so it starts no process.
#
# Needs:  $plugin_root
# Sets:   $data_folder   the plugin's data folder, which holds an environment for each version
#         $environment   this version's environment, which may not be built yet

# Read the manifest's line `"version": "1.2.3"`, by splitting each line at its double quotes.
while IFS='"' read -r _ manifest_key _ version _; do
  if [ "$manifest_key" = version ]; then
    break
  fi
done <"$plugin_root/.claude-plugin/plugin.json"

case $CLAUDE_PLUGIN_DATA in
  *[/\\]tell-once*) data_folder=$CLAUDE_PLUGIN_DATA ;;
  *)
    # In the Bash tool, CLAUDE_PLUGIN_DATA is unset or is another plugin's. The folder's name ends with the
    # marketplace's, so search for it. Prefer a folder where this version is built, then one with any version built.
    data_folder=
    for candidate in "${CLAUDE_CONFIG_DIR:-$HOME/.claude}"/plugins/data/tell-once-*; do
      if [ -f "$candidate/$version/ready" ]; then
        data_folder=$candidate
        break
      fi
      if [ -z "$data_folder" ] || [ -x "$candidate/bin/claude-memory" ]; then
        data_folder=$candidate
      fi
    done
    ;;
esac
environment=$data_folder/$version

# These are meant for the project's own Python.
unset PYTHONPATH PYTHONHOME

# True if this version's environment was built, and the Python that it links to has not been uninstalled since.
is_environment_built() {
  [ -f "$environment/ready" ] && [ -x "$environment/bin/python" ]
}
