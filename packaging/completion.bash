#!/usr/bin/env bash
# Completion for tflpipe. Commands, flags, passes and pipelines come from the program, so they never go stale.

_tflpipe() {
  local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]}
  local previous=${COMP_WORDS[COMP_CWORD - 1]} choice choices=
  if ((COMP_CWORD == 1)); then
    choices=$("$program" --help | awk '/^  [a-z]/ { print $1 }')
  elif [[ $word == -* ]]; then
    choices=$("$program" "$command" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*' | sort -u)
  else
    case $previous in
      --pass | passes) choices=$("$program" passes | awk '{ print $1 }') ;;
      --pipeline | run | validate | pipelines) choices=$("$program" pipelines | awk '{ print $1 }') ;;
      --verify) choices="builtin litert off" ;;
    esac
  fi
  COMPREPLY=()
  for choice in $choices; do
    [[ $choice == "$word"* ]] && COMPREPLY+=("$choice")
  done
  return 0
}

complete -o default -F _tflpipe tflpipe
