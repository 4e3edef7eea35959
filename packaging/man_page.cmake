# Writes the man page to `page` from the help of `program`.

function(help_of variable)
  execute_process(COMMAND ${program} ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
  string(STRIP "${text}" text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

help_of(version --version)
help_of(overview --help)
file(WRITE ${page} ".TH TFLPIPE 1 \"\" \"${version}\"
.SH NAME
tflpipe \\- optimise, quantise, fit and export .tflite models
.SH SYNOPSIS
.nf
${overview}
.fi
.SH COMMANDS
")
string(REPLACE "\\-" "-" overview "${overview}")
string(REGEX MATCHALL "\n  [a-z-]+" commands "${overview}")
foreach(command IN LISTS commands)
  string(STRIP ${command} command)
  help_of(help ${command} --help)
  file(APPEND ${page} ".SS ${command}\n.nf\n${help}\n.fi\n")
endforeach()
file(APPEND ${page} ".SH EXIT STATUS
0 done; 1 a pass or the system failed; 2 bad arguments or pipeline; 3 bad or unsupported model;
4 verification, a gate or a budget failed.
.SH ENVIRONMENT
.TP
TFLPIPE_PYTHON
The Python with LiteRT or TensorFlow that \\-\\-verify litert and diff \\-\\-latency use.
.SH SEE ALSO
The manual in share/doc/tflpipe.
")
