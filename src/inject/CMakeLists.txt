# The library that is loaded into the profiled program. It carries its own C++ runtime and exports only its entry
# points, so that it can clash with nothing that the program has loaded.
find_path(GPUWHY_INCLUDE_nvtx nvtx3/nvToolsExt.h REQUIRED HINTS ${roots} PATH_SUFFIXES include)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(gpuwhy_inject MODULE ${sources} ../capture/nvidia/cuda/api.cpp ../capture/nvidia/cupti/library.cpp)
gpuwhy_embed(gpuwhy_inject agent python/agent.py)
target_include_directories(gpuwhy_inject PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(gpuwhy_inject SYSTEM PRIVATE ${GPUWHY_INCLUDE_nvtx})
target_link_libraries(gpuwhy_inject PRIVATE nvidia_headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(gpuwhy_inject PRIVATE -static-libstdc++ -static-libgcc
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,-z,nodelete")
set_target_properties(gpuwhy_inject PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(gpuwhy gpuwhy_inject)
install(TARGETS gpuwhy_inject LIBRARY DESTINATION lib/gpuwhy)
