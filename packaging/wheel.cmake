# auditwheel copies into a wheel each library that a desktop Linux may lack. Servers and containers also lack those of
# X11, which GraphicsMagick needs, so the decoder loads copies of its own first.

find_package(X11 REQUIRED)
target_link_libraries(tflpipe_pictures PRIVATE -Wl,--no-as-needed X11::X11 X11::Xext)
foreach(library IN ITEMS ${X11_X11_LIB} ${X11_Xext_LIB})
  file(REAL_PATH ${library} file)
  string(REGEX MATCH "lib[^/]+\\.so\\.[0-9]+" name ${file})
  install(PROGRAMS ${file} DESTINATION lib RENAME ${name})
endforeach()
