#include "backend/cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <array>
#include <filesystem>
#include <memory>

#include "upsweep/base/error.hpp"

namespace upsweep {
namespace {

std::array<std::string, 4> options_for(int architecture) {
  return {fmt::format("--gpu-architecture=sm_{}", architecture), "--std=c++17", "--fmad=false", "--disable-warnings"};
}

std::string first_line_of_log(nvrtcProgram program) {
  std::size_t size = 0;
  nvrtcGetProgramLogSize(program, &size);
  std::string log(size, '\0');
  nvrtcGetProgramLog(program, log.data());
  return log.substr(0, log.find_first_of(std::string_view("\n\0", 2)));
}

/// NVRTC opens its built-ins by name alone, which finds nothing in a wheel's folder unless they are loaded already.
void* load_built_ins() {
  int major = 0, minor = 0;
  nvrtcVersion(&major, &minor);
  Dl_info library{};
  dladdr(nvrtcGetErrorString(NVRTC_SUCCESS), &library);
  const std::string name = fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
  return dlopen(std::filesystem::path(library.dli_fname).replace_filename(name).c_str(), RTLD_NOW);
}

}  // namespace

std::string nvrtc_identity(int architecture) {
  int major = 0, minor = 0;
  nvrtcVersion(&major, &minor);
  return fmt::format("NVRTC {}.{} {}", major, minor, fmt::join(options_for(architecture), " "));
}

std::string compile_to_cubin(const std::string& source, int architecture) {
  [[maybe_unused]] static const void* const built_ins = load_built_ins();
  nvrtcProgram program = nullptr;
  const auto check = [&](nvrtcResult result) {
    if (result == NVRTC_SUCCESS) return;
    throw Error(ErrorKind::device,
                fmt::format("NVRTC could not compile a kernel for sm_{} ({}): {}", architecture,
                            nvrtcGetErrorString(result), first_line_of_log(program)),
                "install an NVRTC that knows this GPU. If it does, this is a bug in Upsweep: please report it.");
  };
  check(nvrtcCreateProgram(&program, source.c_str(), "upsweep.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);

  const auto options = options_for(architecture);
  std::array<const char*, options.size()> pointers{};
  for (std::size_t i = 0; i < options.size(); ++i) pointers[i] = options[i].c_str();
  check(nvrtcCompileProgram(program, pointers.size(), pointers.data()));

  std::size_t size = 0;
  check(nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  check(nvrtcGetCUBIN(program, cubin.data()));
  return cubin;
}

}  // namespace upsweep
