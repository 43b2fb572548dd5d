#include "limits.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "harness.hpp"

namespace bench {
namespace {

using namespace upsweep;
namespace fs = std::filesystem;

constexpr double mebibyte = 1 << 20;
/// Long enough to get the largest kernel, and short enough that its work, which is subtracted, adds little noise.
constexpr std::size_t timed_size = (1 << 22) + 1;

std::size_t probe_size(const Device& device) { return std::size_t{1} << (device.target().serial ? 26 : 28); }

struct Cost {
  double open_ms;
  double call_ms;
  double scratch_bytes;
};

Cost run_probe(const Device& device, const std::string& operation, const fs::path& cache) {
  setenv("UPSWEEP_CACHE_DIR", cache.c_str(), 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);  // The drivers have caches of their own.
  setenv("__GL_SHADER_DISK_CACHE", "0", 1);
  setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  const std::string command = fmt::format("/proc/{}/exe --device {} --probe {}", getpid(), device.name(), operation);
  FILE* output = popen(command.c_str(), "r");
  Cost cost{};
  const bool printed =
      output != nullptr && std::fscanf(output, "%lf %lf %lf", &cost.open_ms, &cost.call_ms, &cost.scratch_bytes) == 3;
  if (output == nullptr || pclose(output) != 0 || !printed) throw std::runtime_error("failed: " + command);
  return cost;
}

double seconds_to_compile() {
  const std::string command =
      fmt::format("'{0}' -std=c++20 -O2 -c -o /dev/null -I '{1}/include' '{1}/bench/five_operations.cpp'",
                  UPSWEEP_COMPILER, UPSWEEP_SOURCE_DIR);
  return host_ms([&] {
           if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
         }) /
         1000;
}

}  // namespace

void probe(const std::string& device_name, const std::string& operation) {
  const double open_ms = host_ms([&] { Device{device_name}; });
  const Device device(device_name);
  const Array<std::uint32_t> in(device, probe_size(device)), out(device, probe_size(device));
  for (const auto& array : {in, out}) array.slice(0, timed_size).write(random_words(timed_size));
  const Scalar<std::int64_t> count(device);
  const Array<int> offsets(device, {0, 5, timed_size});
  const auto call = [&](std::size_t size) {
    if (operation == "scan") scan(in.slice(0, size), out.slice(0, size));
    if (operation == "reduce") reduce(in.slice(0, size), out.slice(0, 1));
    if (operation == "select") select(in.slice(0, size), [](auto x) { return x > 1; }, out, count);
    if (operation == "segments") reduce(in.slice(0, size), out.slice(0, 2), {.offsets = offsets});
    if (operation == "sort") sort_into(in.slice(0, size), out.slice(0, size));
    device.synchronize();
  };
  const double with_compiling = host_ms([&] { call(timed_size); });
  const double first_ms = with_compiling - host_ms([&] { call(timed_size); });
  call(in.size());
  fmt::print("{} {} {}\n", open_ms, first_ms, device.scratch_bytes());
}

std::vector<Limit> measure_limits(const Device& device, const std::string& filter) {
  const auto wanted = [&](const std::string& name) { return name.find(filter) != std::string::npos; };
  std::vector<Limit> limits;
  for (const char* operation : {"scan", "reduce", "select", "segments", "sort"}) {
    const std::string name = fmt::format("{}/limits/{}", device.name(), operation);
    if (!wanted(name)) continue;
    const fs::path cache = fs::temp_directory_path() / fmt::format("upsweep-bench-{}", getpid());
    const Cost cold = run_probe(device, operation, cache), warm = run_probe(device, operation, cache);
    fs::remove_all(cache);
    const double input_bytes = 4.0 * static_cast<double>(probe_size(device));
    limits.push_back({name + " first call", cold.call_ms, 1000, "ms"});
    limits.push_back(
        {name + " from disk", warm.call_ms, 20, fmt::format("ms, after {:.0f} ms to open the device", warm.open_ms)});
    const double most_scratch = name.ends_with("sort") ? 1.15 * input_bytes : input_bytes / 100 + mebibyte;
    limits.push_back({name + " scratch", cold.scratch_bytes / mebibyte, most_scratch / mebibyte, "MiB"});
  }
  if (wanted("host/limits/compile") && fs::exists(UPSWEEP_SOURCE_DIR "/bench/five_operations.cpp")) {
    limits.push_back({"host/limits/compile", seconds_to_compile(), 3, "s"});
  }
  return limits;
}

}  // namespace bench
