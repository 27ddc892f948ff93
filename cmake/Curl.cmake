# An empty library that links to libcurl, for `fleet` to load: see src/capture/cluster/prometheus/curl.hpp.
find_package(CURL 7.62 REQUIRED)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(gpuwhy_curl MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(gpuwhy_curl PRIVATE -Wl,--no-as-needed CURL::libcurl -Wl,--as-needed)
