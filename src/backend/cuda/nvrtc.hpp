// CUDA C++ to code that a driver can load. This needs no GPU and no driver.
#pragma once

#include <string>
#include <vector>

namespace upsweep {

/// A version of CUDA as the driver gives it, such as 12020, in the form "12.2".
std::string cuda_version_name(int version);

/// The NVRTC that suits a driver and a GPU, among those that the loader can find.
class Nvrtc {
 public:
  /// `architecture` is 90 for sm_90. Throws, with the versions of both, if no NVRTC suits the driver.
  Nvrtc(int driver_version, int architecture);

  int version() const { return version_; }
  /// Whether it knows the GPU. If not, it makes PTX for the newest that it does know, which the driver compiles.
  bool makes_machine_code() const { return compiled_for_ == architecture_; }
  /// Gives the architecture that its code is written for.
  int compiled_for() const { return compiled_for_; }
  /// The compiler's version and options, for cache keys.
  std::string identity() const;

  std::string compile(const std::string& source) const;

 private:
  std::vector<std::string> options() const;

  int architecture_;
  void* library_ = nullptr;
  int version_ = 0;
  int compiled_for_ = 0;
};

}  // namespace upsweep
