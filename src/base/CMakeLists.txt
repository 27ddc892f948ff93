find_package(fmt REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
gpuwhy_layer(base fmt::fmt Threads::Threads)
target_link_libraries(gpuwhy_base PRIVATE PkgConfig::UTF8PROC)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS GPUWHY_VERSION="${PROJECT_VERSION}")
# GCC sees date.h convert seconds that it failed to read, though it then discards them.
set_source_files_properties(calendar.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
