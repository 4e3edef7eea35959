find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp REQUIRED)
tflpipe_floor(view OUTSIDE_ENGINE ON pipeline)
target_include_directories(core_view SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
tflpipe_ship_data(page page)

# The explorer pans and zooms with d3-zoom. It and the modules that it needs become one script, with their licences.
find_path(D3_MODULES_DIR d3-zoom/dist/d3-zoom.min.js PATHS /usr/share/nodejs NO_CMAKE_FIND_ROOT_PATH REQUIRED
          DOC "The folder that holds d3-zoom 1.x and its dependencies, as Debian's node-d3-zoom installs them")
set(script "")
foreach(module color dispatch ease interpolate selection timer transition drag zoom)
  find_file(D3_${module}_LICENCE NAMES copyright LICENSE NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED
            PATHS ${D3_MODULES_DIR}/../doc/node-d3-${module} ${D3_MODULES_DIR}/d3-${module})
  file(READ ${D3_${module}_LICENCE} licence)
  file(READ ${D3_MODULES_DIR}/d3-${module}/dist/d3-${module}.min.js code)
  string(REPLACE "\n" "\n// " licence "${licence}")
  string(APPEND script "// ${licence}\n${code}\n")
endforeach()
set(d3_script ${PROJECT_BINARY_DIR}/share/tflpipe/d3.js)
file(WRITE ${d3_script} "${script}")
install(FILES ${d3_script} DESTINATION share/tflpipe)
