# src/import/formats/pytorch/json_cursor.cpp calls simdjson's first stage, which is no part of its public interface.
# Before widening this range, check that parser.implementation, stage1 and structural_indexes are unchanged, that the
# size of the text still follows the last index, and that tests/import/pytorch_test.cpp passes.
find_package(simdjson REQUIRED)
if(simdjson_VERSION VERSION_LESS 3.0 OR simdjson_VERSION VERSION_GREATER_EQUAL 4.7)
  message(FATAL_ERROR "gpuwhy uses internals of simdjson that are known from 3.0 to 4.6, and this is ${simdjson_VERSION}. "
                      "Name one of those with -DCMAKE_PREFIX_PATH, or install a wheel: docs/install.md says how to make one.")
endif()
