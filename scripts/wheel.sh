# Sourced by ./dev wheel: builds against glibc 2.28 with conda-forge's compilers, then bundles the libraries.
toolchain=$cache/toolchain

# conda keeps each package's licence in its cache, not in the environment. SQLite, in the public domain, has none.
copy_licences() {
  local name unpacked
  mkdir -p "$toolchain/licenses"
  for name in $(sed -n '/^# Libraries/,$s/^\([a-z][^=]*\).*/\1/p' scripts/toolchain.txt); do
    unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$toolchain/conda-meta/$name"-[0-9]*.json)
    [[ $name == libsqlite ]] || cp -r "$unpacked/info/licenses" "$toolchain/licenses/$name"
  done
}

need_toolchain() {
  local conda
  cmp -s scripts/toolchain.txt "$toolchain/toolchain.txt" && return
  conda=$(command -v micromamba mamba conda | head -1) || true
  if [[ -z $conda ]]; then
    echo "dev: the wheel is built with conda-forge's compilers; install micromamba, mamba or conda first" >&2
    exit 2
  fi
  echo "dev: installing scripts/toolchain.txt" >&2
  rm -rf "$toolchain"
  "$conda" create -q -y -p "$toolchain" --override-channels -c conda-forge --file scripts/toolchain.txt >&2
  copy_licences
  # protozero is only headers, and comes from Debian's package.
  cp -r /usr/include/protozero "$toolchain/include/"
  install -D -m 644 /usr/share/doc/libprotozero-dev/copyright "$toolchain/licenses/protozero/copyright"
  cp scripts/toolchain.txt "$toolchain/"
}

wheel() {
  need_packages build
  need_python wheel
  need_toolchain
  local options=(
    "CMAKE_CXX_COMPILER=$toolchain/bin/x86_64-conda-linux-gnu-g++" CMAKE_CXX_COMPILER_LAUNCHER=ccache
    "CMAKE_PREFIX_PATH=$toolchain" "PKG_CONFIG_EXECUTABLE=$toolchain/bin/pkg-config" "CMAKE_IGNORE_PREFIX_PATH=/usr;/"
    "CMAKE_CXX_FLAGS=-isystem $toolchain/include" "GPUWHY_NVIDIA_ROOT=$nvidia_root" GPUWHY_BUNDLE=OFF
    "GPUWHY_LICENSES=$toolchain/licenses"
    # The C++20 runtime goes inside the binary, hidden from the libraries, which use the system's.
    "CMAKE_EXE_LINKER_FLAGS=-static-libstdc++ -Wl,--exclude-libs,ALL"
  )
  need_nvidia
  rm -rf build-wheel/plain dist/gpuwhy-*.whl
  PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig "$venv/bin/pip" wheel . -q --no-deps --no-build-isolation -w build-wheel/plain \
    --config-settings=build-dir=build-wheel/cmake "${options[@]/#/--config-settings=cmake.define.}"
  PATH=$venv/bin:$PATH AUDITWHEEL_LD_LIBRARY_PATH=$toolchain/lib LD_LIBRARY_PATH=$toolchain/lib \
    auditwheel repair --plat manylinux_2_28_x86_64 --only-plat -w dist build-wheel/plain/*.whl 2>build-wheel/repair.log ||
    { cat build-wheel/repair.log >&2; exit 1; }
  ls dist/gpuwhy-*.whl
}
