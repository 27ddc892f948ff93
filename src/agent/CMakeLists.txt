# The package that `try` and `run --apply` put on the program's PYTHONPATH.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
foreach(source ${sources})
  configure_file(${source} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/${source} COPYONLY)
  get_filename_component(folder ${source} DIRECTORY)
  install(FILES ${source} DESTINATION lib/gpuwhy/python/${folder})
endforeach()

# It is loaded into every program of a trial, so it needs the C library alone.
add_library(gpuwhy_shortcut MODULE shortcut.cpp)
target_include_directories(gpuwhy_shortcut PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(gpuwhy_shortcut PRIVATE -fno-sanitize=all -fno-exceptions -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(gpuwhy_shortcut PRIVATE -fno-sanitize=all LINKER:--as-needed)
add_dependencies(gpuwhy gpuwhy_shortcut)
install(TARGETS gpuwhy_shortcut LIBRARY DESTINATION lib/gpuwhy)
