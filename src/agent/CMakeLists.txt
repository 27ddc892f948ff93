# The package that `try` and `run --apply` put on the program's PYTHONPATH.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
foreach(source ${sources})
  configure_file(${source} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/${source} COPYONLY)
  get_filename_component(folder ${source} DIRECTORY)
  install(FILES ${source} DESTINATION lib/gpuwhy/python/${folder})
endforeach()
