# Ends a tool hook that has nothing to do, before any Python starts. In any doubt, it passes the hook to the program.
#
# The launcher sources this file for `claude-memory hook after-tool` and `claude-memory hook other-tool`.
# It runs around every tool call, so it starts as few processes as it can: `cat`, and at most one `grep`.
# It caches no guard, so an edit to a guard takes effect at once.

# True if the hook after a command or a write has nothing to do.
#
# The hook before the call writes a marker file if the call's result matters to no guard: see store/session.py.
# The marker's lines are the call's id, its working folder, and then the files that the guards were read from.
can_skip_after_tool() {
  marker_file=$store_folder/inbox/settled-call
  [ -f "$marker_file" ] || return 1

  {
    read -r marked_call_id || return 1
    IFS= read -r marked_cwd || return 1
    payload_has_field tool_use_id "$marked_call_id" || return 1
    payload_has_field cwd "$marked_cwd" || return 1

    # A file that has changed since the marker was written may hold a new guard.
    while IFS= read -r guard_source; do
      if [ -e "$guard_source" ]; then
        [ "$marker_file" -nt "$guard_source" ] || return 1
      fi
    done
  } <"$marker_file"
}

# Usage: payload_has_field KEY VALUE. True if the JSON in $payload has that key with that string value.
payload_has_field() {
  case $payload in
    *"\"$1\":\"$2\""* | *"\"$1\": \"$2\""*) return 0 ;;
    *) return 1 ;;
  esac
}

# True if no guard can apply to this call of a tool that neither runs a command nor writes a file.
can_skip_other_tool() {
  parse_payload || return 1

  # The hook tells the MCP server which session these calls come from.
  case $tool_name in
    mcp__*__remember | mcp__*__diary | mcp__*__checkpoint | mcp__*__brief) return 1 ;;
  esac

  # Collect each file that may hold a guard in "$@", the only list that sh has. First come the store's files.
  set --
  for store_file in "$store_folder/patterns/patterns.jsonl" "$store_folder/rules/rules.json" \
    "$store_folder/settings.json" "$store_folder"/cache/settings-* "$store_folder"/cache/guards/*; do
    if [ -e "$store_file" ]; then
      set -- "$@" "$store_file"
    fi
  done

  # Then come the rules files in or above the working folder, the folder of the tool's file, and the project's folder.
  case $file_path in
    /*) file_folder=${file_path%/*}/ ;;
    */*) file_folder=$cwd/${file_path%/*} ;;
    *) file_folder=$cwd ;;
  esac
  for start_folder in "$cwd" "$file_folder" "${CLAUDE_PROJECT_DIR:-$cwd}"; do
    cd -P "$start_folder" 2>/dev/null || return 1 # This resolves symbolic links without starting a process.
    folder=${PWD%/}/
    while [ -n "$folder" ]; do
      rules_file=${folder}.claude/memory/rules/rules.json
      if [ -e "$rules_file" ]; then
        set -- "$@" "$rules_file"
      fi
      # Go up one level: /a/b/ becomes /a/, and / becomes the empty string.
      folder=${folder%/}
      folder=${folder%"${folder##*/}"}
    done
  done

  files_have_no_guard_for_tool "$@"
}

# Sets $tool_name, $cwd and $file_path from the JSON in $payload.
# Fails if that takes a real JSON parser: the payload is long, a key comes twice, or a value has an escape.
parse_payload() {
  [ "${#payload}" -lt 20000 ] || return 1
  tool_name='' cwd='' file_path=''

  # Split at each double quote, "cwd": "/a" gives three pieces in a row: the key, a colon, and the value.
  piece_before_last='' last_piece=''
  IFS='"'
  set -f # A piece is not a glob.
  for piece in $payload; do
    case $piece_before_last$last_piece in
      tool_name: | 'tool_name: ')
        [ -z "$tool_name" ] || return 1
        tool_name=$piece
        ;;
      cwd: | 'cwd: ')
        [ -z "$cwd" ] || return 1
        cwd=$piece
        ;;
      file_path: | 'file_path: ' | notebook_path: | 'notebook_path: ')
        [ -z "$file_path" ] || return 1
        file_path=$piece
        ;;
    esac
    piece_before_last=$last_piece
    last_piece=$piece
  done
  set +f

  case $tool_name$cwd$file_path in
    *\\*) return 1 ;;
  esac
  # The tool's name must start with a letter, and the working folder must be an absolute path.
  case $tool_name:$cwd in
    [A-Za-z]*:/*) return 0 ;;
    *) return 1 ;;
  esac
}

# Usage: files_have_no_guard_for_tool FILE... True if it is certain that no guard in the files names $tool_name.
# Only a guard's `tool` or `requires` field can name a tool that neither runs a command nor writes a file.
files_have_no_guard_for_tool() {
  spaces='[[:space:]]*'
  first_letter=${tool_name%"${tool_name#?}"}

  guard_key="\"(tool|requires)\"$spaces(:$spaces)?"
  # If the value is a list: its opening bracket, and any number of its strings.
  earlier_list_items="(\\[$spaces(\"[^\"]*\"$spaces(,$spaces)?)*)?"
  # A string that starts with the tool's first letter, with a wildcard (* ? [) or with a backslash.
  possible_name="\" *[$first_letter*?[\\\\]"
  # The end of the line counts as a match too, since the value may go on in the next line.
  possible_guard="$guard_key$earlier_list_items(\$|$possible_name)"
  # A workspace brings in the rules of repositories that can be anywhere.
  workspace_setting='"workspaces"'
  # A guard on Read also holds for a search that names a path.
  case $tool_name:$payload in
    Grep:*'"path"'* | Grep:*'"glob"'*) possible_guard="$possible_guard|\"tool\"$spaces(:$spaces)?$earlier_list_items\"Read\"" ;;
  esac

  LC_ALL=C grep -qE "$possible_guard|$workspace_setting" "$@" </dev/null 2>/dev/null
  [ $? = 1 ] # grep exits with 0 for a match, 1 for no match, and 2 for an error.
}

# Until the payload has been read, `return` goes back to the launcher, which starts the program.
store_folder=${CLAUDE_MEMORY_HOME:-${CLAUDE_CONFIG_DIR:-$HOME/.claude}/memory}
case $store_folder in
  /*) ;;
  *) return 0 ;; # Only the program can resolve a path such as ~/memory or C:\memory.
esac
payload=$(cat 2>/dev/null) || return 0

original_folder=$PWD
case $2 in
  after-tool) can_skip_after_tool && exit 0 ;;
  other-tool) can_skip_other_tool && exit 0 ;;
esac

# The hook may have work to do. Stdin is used up, so run the launcher again and pipe the payload to it.
# Without a second argument, the launcher does not source this file.
cd "$original_folder" 2>/dev/null
printf '%s' "$payload" | "$0" hook
exit
