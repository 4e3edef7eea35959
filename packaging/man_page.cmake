# Writes the man page to `page` from the help of `program`.

function(output_of variable)
  execute_process(COMMAND ${program} ${ARGN} OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# A command's help as roff: its usage, its summary, a tagged paragraph for each parameter, and its examples.
function(section_of variable command)
  output_of(text ${command} --help)
  string(REGEX REPLACE "\n    +" " " text "${text}")
  string(REGEX REPLACE "\n  -h,--help[^\n]*" "" text "${text}")
  string(REGEX REPLACE "\n+(Arguments|Options):" "" text "${text}")
  string(REGEX REPLACE "^([^\n]+)\nUsage: ([^\n]+)" ".SS \\2\n\\1." text "${text}")
  string(REGEX REPLACE "\n+Examples:(.*)" "\n.PP\n.EX\\1\n.EE" text "${text}")
  string(REPLACE "\n  tflpipe" "\ntflpipe" text "${text}")
  string(REGEX REPLACE "\n  ([^ ]+( [^ ]+)?)  +" "\n.TP\n.B \\1\n\\\\&" text "${text}")
  string(REPLACE ",--" ", --" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  set(${variable} "${text}\n" PARENT_SCOPE)
endfunction()

output_of(version --version)
output_of(overview --help)
string(REGEX MATCHALL "\n  [a-z-]+" names "${overview}")
foreach(name IN LISTS names)
  string(STRIP ${name} name)
  section_of(section ${name})
  string(APPEND commands "${section}")
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/tflpipe.1.in ${page} @ONLY)
