gpuwhy_layer(capture gpuwhy_record nvidia_headers ${CMAKE_DL_LIBS})
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
target_link_libraries(gpuwhy_capture PRIVATE simdjson::simdjson PkgConfig::NGHTTP2)
target_include_directories(gpuwhy_capture SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
