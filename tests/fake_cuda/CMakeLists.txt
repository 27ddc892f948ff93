# Stand-ins for CUDA's driver and CUPTI, and a program that uses them; fake_gpu.hpp says how tests steer them.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib/cuda)
add_library(fake_cuda SHARED cuda.cpp stream.cpp ../fake_nvml/settings.cpp)
target_link_libraries(fake_cuda PUBLIC nvidia_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(fake_cupti SHARED activity.cpp sampling.cpp)
target_link_libraries(fake_cupti PRIVATE fake_cuda)
set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)

foreach(name nvperf_host nvperf_target)
  add_library(fake_${name} SHARED nvperf.cpp)
  set_target_properties(fake_${name} PROPERTIES OUTPUT_NAME ${name})
  add_dependencies(fake_cupti fake_${name})
endforeach()

# The second is linked with CUPTI and bound at once, as PyTorch is. The first looks its functions up.
foreach(name fake_program fake_linked_program)
  add_executable(${name} program.cpp own_profiler.cpp)
  target_include_directories(${name} SYSTEM PRIVATE ${GPUWHY_INCLUDE_nvtx})
  target_link_libraries(${name} PRIVATE fake_cuda)
  add_dependencies(${name} fake_cupti fake_nvml)
endforeach()
target_compile_definitions(fake_linked_program PRIVATE LINKED_WITH_CUPTI)
target_link_libraries(fake_linked_program PRIVATE fake_cupti)
target_link_options(fake_linked_program PRIVATE LINKER:-z,now,-z,relro)

add_executable(fake_nvtx_program nvtx_program.cpp own_profiler.cpp)
target_include_directories(fake_nvtx_program SYSTEM PRIVATE ${GPUWHY_INCLUDE_nvtx})
target_link_libraries(fake_nvtx_program PRIVATE fake_cuda)
add_dependencies(fake_nvtx_program fake_cupti fake_nvml)
