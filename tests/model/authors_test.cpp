#include "model/frameworks/authors.hpp"

#include <gtest/gtest.h>

namespace gpuwhy {
namespace {

TEST(Authors, OfPythonFiles) {
  for (const char* file : {"train.py", "/home/ada/torch/train.py", "/work/transformers/src/transformers/models/a.py",
                           "<stdin>", "/tmp/ipykernel_7/1234.py", "/home/ada/bin/train.py", "models/queue.py"}) {
    EXPECT_EQ(author_of_python(file), Author::user) << file;
  }
  for (const char* file : {"/env/lib/python3.12/site-packages/unheard_of/a.py", "/usr/lib/python3/dist-packages/a.py",
                           "transformers/models/bert/modeling_bert.py", "/env/site-packages/torchvision/ops.py"}) {
    EXPECT_EQ(author_of_python(file), Author::library) << file;
  }
  for (const char* file :
       {"torch/nn/functional.py", "/env/lib/python3.9/site-packages/jax/_src/api.py", "/usr/lib/python3.12/runpy.py",
        "/src/pytorch/torch/nn/modules/linear.py", "contextlib.py", "<frozen importlib._bootstrap>", "<string>",
        "/env/bin/vllm", "/scratch/3l/c3lznncp547su6mlbqf3n65u232sojrymrwbdefjow3lc6gwhaha.py"}) {
    EXPECT_EQ(author_of_python(file), Author::machinery) << file;
  }
}

TEST(Authors, OfNativeFunctions) {
  for (const char* function :
       {"main", "cumulative_sum(int)", "cuMine(int)", "void app::step<std::vector<int> >(int)"}) {
    EXPECT_EQ(author_of_native("/opt/heat", function), Author::user) << function;
  }
  for (const char* function : {"", "cudaLaunchKernel", "__device_stub__Z5sweepPf(float*)", "libcudart_static_4d8b",
                               "thrust::detail::normal_iterator<float*> thrust::transform<float*, F>(float*, F)"}) {
    EXPECT_EQ(author_of_native("/opt/heat", function), Author::machinery) << function;
  }
  EXPECT_EQ(author_of_native("/usr/lib/libcublasLt.so.13", "run"), Author::machinery);
  EXPECT_EQ(author_of_native("/opt/libcurrents.so", "flow"), Author::user);
}

TEST(Authors, APlainFunctionHasOnlyItsScopesAndName) {
  EXPECT_EQ(plain_function("std::vector<int, A> app::(anonymous namespace)::step<2>(int) const"), "app::step");
  EXPECT_EQ(plain_function("solve(Grid&)::{lambda(int)#1}::operator()(int) const [clone .isra.0]"),
            "solve::lambda::operator");
}

}  // namespace
}  // namespace gpuwhy
