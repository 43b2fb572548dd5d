#include "backend/cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "upsweep/base/error.hpp"

/// A function of the NVRTC that `library` is the handle of. These have the same types in CUDA 12 and 13.
#define UPSWEEP_NVRTC(library, function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

namespace upsweep {
namespace {

constexpr int newest_major = 13, oldest_major = 12;
constexpr int first_with_cache = 12090;

int version_of(void* library) {
  int major = 0, minor = 0;
  UPSWEEP_NVRTC(library, nvrtcVersion)(&major, &minor);
  return 1000 * major + 10 * minor;
}

/// Gives the newest architecture that it knows up to that of the GPU, or 0.
int nearest_architecture(void* library, int architecture) {
  int count = 0, nearest = 0;
  UPSWEEP_NVRTC(library, nvrtcGetNumSupportedArchs)(&count);
  std::vector<int> known(count);
  UPSWEEP_NVRTC(library, nvrtcGetSupportedArchs)(known.data());
  for (const int each : known) nearest = each <= architecture ? std::max(nearest, each) : nearest;
  return nearest;
}

/// NVRTC opens its built-ins by name alone, which finds nothing in a wheel's folder unless they are loaded already.
void load_built_ins(void* library, int version) {
  Dl_info file{};
  dladdr(dlsym(library, "nvrtcVersion"), &file);
  const std::string name = "libnvrtc-builtins.so." + cuda_version_name(version);
  dlopen(std::filesystem::path(file.dli_fname).replace_filename(name).c_str(), RTLD_NOW);
}

std::string first_line_of_log(void* library, nvrtcProgram program) {
  std::size_t size = 0;
  UPSWEEP_NVRTC(library, nvrtcGetProgramLogSize)(program, &size);
  std::string log(size, '\0');
  UPSWEEP_NVRTC(library, nvrtcGetProgramLog)(program, log.data());
  return log.substr(0, log.find_first_of(std::string_view("\n\0", 2)));
}

}  // namespace

std::string cuda_version_name(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

Nvrtc::Nvrtc(int driver_version, int architecture) : architecture_(architecture) {
  const int driver_major = driver_version / 1000;
  std::vector<std::string> unsuited;
  const auto consider = [&](int major) {
    void* library = dlopen(fmt::format("libnvrtc.so.{}", major).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return;
    const int version = version_of(library), nearest = nearest_architecture(library, architecture);
    // A driver loads the machine code of any NVRTC of its major version, but PTX only from one that is no newer.
    const bool loads = nearest == architecture ? major <= driver_major : version <= driver_version;
    if (!loads || nearest == 0) return unsuited.push_back("NVRTC " + cuda_version_name(version));
    if (nearest > compiled_for_) library_ = library, version_ = version, compiled_for_ = nearest;
  };
  for (int major = std::min(driver_major, newest_major); major >= oldest_major && !makes_machine_code(); --major)
    consider(major);
  if (library_ != nullptr) {
    load_built_ins(library_, version_);
    return;
  }

  for (int major = std::max(driver_major + 1, oldest_major); major <= newest_major; ++major) consider(major);
  const std::string driver = "the driver, which is for CUDA " + cuda_version_name(driver_version);
  throw Error(ErrorKind::device,
              unsuited.empty() ? "no cuda device: there is no NVRTC for " + driver
                               : fmt::format("no cuda device: what {} makes for sm_{} cannot be loaded by {}",
                                             fmt::join(unsuited, " or "), architecture, driver),
              fmt::format("install NVRTC {}, as Upsweep's extra [{}] does for Python, or update the driver.",
                          std::min(driver_major, newest_major), driver_major < newest_major ? "cuda12" : "cuda"));
}

std::vector<std::string> Nvrtc::options() const {
  std::vector<std::string> all{
      fmt::format("--gpu-architecture={}_{}", makes_machine_code() ? "sm" : "compute", compiled_for_), "--std=c++17",
      "--fmad=false", "--disable-warnings"};
  // Newer versions would call into the driver, for a second cache of the same code.
  if (version_ >= first_with_cache) all.emplace_back("--no-cache");
  return all;
}

std::string Nvrtc::identity() const {
  return fmt::format("NVRTC {} {}", cuda_version_name(version_), fmt::join(options(), " "));
}

std::string Nvrtc::compile(const std::string& source) const {
  nvrtcProgram program = nullptr;
  const auto check = [&](nvrtcResult result) {
    if (result == NVRTC_SUCCESS) return;
    throw Error(ErrorKind::device,
                fmt::format("NVRTC {} could not compile a kernel for sm_{} ({}): {}", cuda_version_name(version_),
                            architecture_, UPSWEEP_NVRTC(library_, nvrtcGetErrorString)(result),
                            first_line_of_log(library_, program)),
                "this is a bug in Upsweep: please report it.");
  };
  check(UPSWEEP_NVRTC(library_, nvrtcCreateProgram)(&program, source.c_str(), "upsweep.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, UPSWEEP_NVRTC(library_, nvrtcDestroyProgram));

  const std::vector<std::string> chosen = options();
  std::vector<const char*> pointers(chosen.size());
  std::ranges::transform(chosen, pointers.begin(), &std::string::c_str);
  check(UPSWEEP_NVRTC(library_, nvrtcCompileProgram)(program, static_cast<int>(pointers.size()), pointers.data()));

  const auto result = [&](auto get_size, auto get) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string code(size, '\0');
    check(get(program, code.data()));
    return code;
  };
  return makes_machine_code()
             ? result(UPSWEEP_NVRTC(library_, nvrtcGetCUBINSize), UPSWEEP_NVRTC(library_, nvrtcGetCUBIN))
             : result(UPSWEEP_NVRTC(library_, nvrtcGetPTXSize), UPSWEEP_NVRTC(library_, nvrtcGetPTX));
}

}  // namespace upsweep
