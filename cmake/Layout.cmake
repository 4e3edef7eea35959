# The build tree has the shape of an installed one, so the program finds its parts in one way:
#   bin/tflpipe   lib/libtflpipe.so   lib/tflpipe/*.so (plugins)   share/tflpipe/ (pipelines and other data)

set(CMAKE_INSTALL_LIBDIR lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
# CMake's own path for the build tree ends in an empty entry, which has libraries looked for in the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Sets `variable` to the C++ sources in and below the given folders.
function(tflpipe_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Compiles each folder of a target as one file, so that headers are parsed and templates instantiated once. Names in the
# anonymous namespaces of one folder must therefore differ.
function(tflpipe_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TFLPIPE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(NORMAL_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  # GCC takes a type of an anonymous namespace in any included file for a header's.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

function(tflpipe_add_each_subdirectory parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# The current folder, core/NAME, as the object library core_NAME, which goes into libtflpipe unless it is OUTSIDE_ENGINE.
# Its headers are included as "NAME/x.h" by whoever links tflpipe_NAME. That target's include path holds a link to this
# folder alone, so a floor cannot see one that it does not stand ON.
function(tflpipe_floor name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OUTSIDE_ENGINE" "" "ON;LIBRARIES;EXCEPT")
  set(window ${PROJECT_BINARY_DIR}/floors/${name})
  file(MAKE_DIRECTORY ${window})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${window}/${name} SYMBOLIC)
  list(TRANSFORM arg_ON PREPEND tflpipe_)
  add_library(tflpipe_${name} INTERFACE)
  target_include_directories(tflpipe_${name} INTERFACE ${window})
  target_link_libraries(tflpipe_${name} INTERFACE tflpipe_headers ${arg_ON})

  tflpipe_sources(sources .)
  foreach(source IN LISTS arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/${source}$")
  endforeach()
  add_library(core_${name} OBJECT ${sources})
  tflpipe_join_sources(core_${name})
  target_link_libraries(core_${name} PRIVATE tflpipe_${name} fmt::fmt ${arg_LIBRARIES})
  if(arg_OUTSIDE_ENGINE)
    # They parse and print, and -O2 would take half as long again to compile.
    target_compile_options(core_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  else()
    # The programs and shipped plugins call more of the engine than the SDK declares.
    set_target_properties(core_${name} PROPERTIES CXX_VISIBILITY_PRESET default)
    target_compile_options(core_${name} PRIVATE -fno-semantic-interposition)
    target_link_libraries(tflpipe PRIVATE core_${name})
  endif()
endfunction()

# The current folder as a plugin that is installed with the program. It may link the floors that it needs.
function(tflpipe_shipped_plugin name)
  tflpipe_sources(sources .)
  tflpipe_add_plugin(${name}_plugin ${sources})
  tflpipe_join_sources(${name}_plugin)
  target_include_directories(${name}_plugin PRIVATE .)
  target_link_libraries(${name}_plugin PRIVATE fmt::fmt ${ARGN})
  set_target_properties(${name}_plugin PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tflpipe INSTALL_RPATH "$ORIGIN/..")
  install(TARGETS ${name}_plugin LIBRARY DESTINATION lib/tflpipe)
endfunction()

# Makes a source folder share/tflpipe/NAME, in the build tree and once installed.
function(tflpipe_ship_data folder name)
  cmake_path(ABSOLUTE_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tflpipe)
  file(CREATE_LINK ${folder} ${PROJECT_BINARY_DIR}/share/tflpipe/${name} SYMBOLIC)
  install(DIRECTORY ${folder}/ DESTINATION share/tflpipe/${name})
endfunction()
