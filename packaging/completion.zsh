#compdef tflpipe
# Completion for tflpipe. Commands, flags, passes and pipelines come from the program, so they never go stale.

local program=$words[1]
if ((CURRENT == 2)); then
  compadd -- $($program --help | awk '/^  [a-z]/ { print $1 }')
elif [[ $PREFIX == -* ]]; then
  compadd -- $($program $words[2] --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*')
else
  case $words[CURRENT-1] in
    --pass | passes) compadd -- $($program passes | awk '{ print $1 }') ;;
    --pipeline | run | validate | pipelines) compadd -- $($program pipelines | awk '{ print $1 }'); _files ;;
    --verify) compadd builtin litert off ;;
    *) _files ;;
  esac
fi
