# Ends a hook that has nothing to do before any Python starts. A launcher reads this for `hook WHICH`.
# Whatever is in doubt goes to the program. No guard is cached here, so an edit counts at once.

# After a shell or a writing tool. The hook before it named the call if its end can change nothing: see Session.settle.
is_settled() {
  mark=$store/inbox/settled-call
  [ -f "$mark" ] || return
  {
    read -r id && IFS= read -r cwd && has_field tool_use_id "$id" && has_field cwd "$cwd" || return
    while IFS= read -r source; do
      [ ! -e "$source" ] || [ "$mark" -nt "$source" ] || return
    done
  } <"$mark"
}

has_field() {
  case $payload in *"\"$1\":\"$2\""* | *"\"$1\": \"$2\""*) return 0 ;; esac
  return 1
}

# Sets $tool, $cwd and $file. A key that comes twice, or a value with an escape, is left to a real parser.
read_fields() {
  [ "${#payload}" -lt 20000 ] || return
  tool='' cwd='' file='' key='' colon=''
  IFS='"'
  set -f
  for word in $payload; do
    case $key$colon in
      tool_name: | 'tool_name: ') [ -z "$tool" ] && tool=$word || return ;;
      cwd: | 'cwd: ') [ -z "$cwd" ] && cwd=$word || return ;;
      file_path: | 'file_path: ' | notebook_path: | 'notebook_path: ') [ -z "$file" ] && file=$word || return ;;
    esac
    key=$colon colon=$word
  done
  set +f
  case $tool$cwd$file in *\\*) return 1 ;; esac
  case $tool:$cwd in [A-Za-z]*:/*) return 0 ;; esac
  return 1
}

# Before any other tool. Only a guard's `tool` or `requires` can concern it, so this looks for one that may.
is_unguarded() {
  read_fields || return
  case $tool in mcp__*__remember | mcp__*__diary | mcp__*__checkpoint | mcp__*__brief) return 1 ;; esac
  set --
  for source in "$store/patterns/patterns.jsonl" "$store/rules/rules.json" "$store/settings.json" \
    "$store"/cache/settings-* "$store"/cache/guards/*; do
    [ -e "$source" ] && set -- "$@" "$source"
  done
  case $file in
    /*) file=${file%/*}/ ;;
    */*) file=$cwd/${file%/*} ;;
    *) file=$cwd ;;
  esac
  for folder in "$cwd" "$file" "${CLAUDE_PROJECT_DIR:-$cwd}"; do
    cd -P "$folder" 2>/dev/null || return
    folder=${PWD%/}/
    while [ -n "$folder" ]; do
      [ -e "$folder.claude/memory/rules/rules.json" ] && set -- "$@" "$folder.claude/memory/rules/rules.json"
      folder=${folder%/}
      folder=${folder%"${folder##*/}"}
    done
  done
  # A name that opens with this tool's first letter, a wildcard or an escape; or a value that goes on in the next line.
  gap='[[:space:]]*'
  opening="\" *[${tool%"${tool#?}"}*?[\\\\]"
  guard="\"(tool|requires)\"$gap(:$gap)?(\\[$gap(\"[^\"]*\"$gap(,$gap)?)*)?(\$|$opening)"
  # A workspace brings in the rules of repositories that lie anywhere.
  LC_ALL=C grep -qE "$guard|\"workspaces\"" "$@" </dev/null 2>/dev/null
  [ $? = 1 ]
}

store=${CLAUDE_MEMORY_HOME:-${CLAUDE_CONFIG_DIR:-$HOME/.claude}/memory}
case $store in /*) ;; *) return 0 ;; esac
payload=$(cat 2>/dev/null) || return 0
start=$PWD
case $2 in
  after-tool) is_settled && exit 0 ;;
  other-tool) is_unguarded && exit 0 ;;
esac
cd "$start" 2>/dev/null
printf '%s' "$payload" | "$0" hook
exit
