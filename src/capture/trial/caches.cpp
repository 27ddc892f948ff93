#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "capture/trial/keeper.hpp"

namespace gpuwhy::trial {

// PyTorch's C++ extensions are not among them, since a trial that is ended while it builds one would leave its lock.
std::vector<std::string> shared_folders() {
  namespace fs = std::filesystem;
  const auto named = [](const char* variable, const std::string& otherwise) {
    return environment(variable, otherwise.c_str());
  };
  const passwd* account = getpwuid(getuid());
  const std::string user = named("LOGNAME", named("USER", account != nullptr ? account->pw_name : ""));
  const std::string home = named("HOME", account != nullptr ? account->pw_dir : "");
  const std::string cache = named("XDG_CACHE_HOME", home + "/.cache"), hub = named("HF_HOME", cache + "/huggingface");
  const std::string folders[] = {
      named("HF_HUB_CACHE", hub + "/hub"),
      named("HF_DATASETS_CACHE", hub + "/datasets"),
      hub + "/xet",
      named("TORCH_HOME", cache + "/torch") + "/hub",
      named("TORCHINDUCTOR_CACHE_DIR", environment("TMPDIR", "/tmp") + "/torchinductor_" + user),
      named("TRITON_CACHE_DIR", home + "/.triton/cache"),
      named("CUDA_CACHE_PATH", home + "/.nv/ComputeCache"),
      environment("PYTHONPYCACHEPREFIX")};

  std::vector<std::string> shared;
  std::error_code failure;
  const std::string here = fs::current_path(failure).string() + '/';
  for (const std::string& folder : folders) {
    const std::string path = folder.empty() ? "" : fs::weakly_canonical(fs::absolute(folder, failure), failure);
    // A variable may also name a folder such as /scratch, which holds the user's own files too.
    const std::string name = lower(file_name(path));
    const bool only_a_cache = contains(name, "cache") || contains(name, "inductor") || contains(name, "triton") ||
                              name == "hub" || name == "xet" || path.ends_with("/huggingface/datasets");
    if (only_a_cache && !here.starts_with(path + '/')) shared.push_back(path);
  }
  return shared;
}

}  // namespace gpuwhy::trial
