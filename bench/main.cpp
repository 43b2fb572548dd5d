// upsweep-bench: each case beside its peer, in one run, against its target.
#include <fmt/format.h>
#include <fmt/os.h>
#include <fmt/ranges.h>
#include <getopt.h>

#include <map>

#include "harness.hpp"
#include "limits.hpp"

namespace bench {
namespace {

constexpr const char* usage =
    "usage: upsweep-bench [--device cuda|vulkan|cpu] [--filter TEXT] [--json FILE] [--sweep]\n"
    "--sweep runs the CUDA operations over lengths and widths, instead of the named cases.\n"
    "Exits with 1 if a result is wrong, and with 3 if a target is missed.\n";

Suite suite_for(const upsweep::Device& device) {
  if (device.name() == "vulkan") return vulkan_suite(device);
#ifdef UPSWEEP_BENCH_CUDA
  if (device.name() == "cuda") return cuda_suite(device);
#endif
#ifdef UPSWEEP_BENCH_CPU
  if (device.name() == "cpu") return cpu_suite(device);
#endif
  throw std::runtime_error(
      fmt::format("this build has no cases for {}\nFix: use cpu (needs oneTBB), vulkan, or cuda (needs nvcc; "
                  "CUDA_VISIBLE_DEVICES picks the GPU).",
                  device.name()));
}

int run(const upsweep::Device& device, const std::string& filter, const std::string& json_path, bool sweep) {
  std::optional<fmt::ostream> json;
  if (!json_path.empty()) json.emplace(fmt::output_file(json_path));
  const Suite suite = suite_for(device);
  if (sweep && suite.sweep.empty()) throw std::runtime_error("the sweep is against CUB\nFix: use --device cuda.");
  const double copy_rate = suite.copy_bytes_per_ms();
  fmt::print("{}: {}. A copy moves {:.1f} GB/s.\n\n", device.name(), device.description(), copy_rate / 1e6);
  fmt::print("{:<34}{:>10}{:>10}{:>9}{:>6}{:>9}  {:<7}{}\n", "case", "ms", "peer ms", "ratio", "must", "of copy", "",
             "peer");

  bool correct = true, on_target = true;
  std::vector<std::string> rows;
  for (const Case& each : sweep ? suite.sweep : suite.cases) {
    if (each.name.find(filter) == std::string::npos) continue;
    const Measurement result = each.run();
    const double ratio = result.peer_ms / result.ms;
    correct &= result.correct, on_target &= ratio >= each.must;
    fmt::print("{:<34}{:>10.4f}{:>10.4f}{:>9.3f}{:>6.2f}{:>8.0f}%  {:<7}{}\n", each.name, result.ms, result.peer_ms,
               ratio, each.must, 100 * result.bytes / result.ms / copy_rate,
               !result.correct      ? "WRONG"
               : ratio >= each.must ? "ok"
                                    : "short",
               result.peer);
    std::fflush(stdout);
    rows.push_back(fmt::format(
        R"(  {{"case": "{}", "device": "{}", "ms": {:.5g}, "peer": "{}", "peer_ms": {:.5g}, "correct": {}}})",
        each.name, device.description(), result.ms, result.peer, result.peer_ms, result.correct));
  }
  if (json) json->print("[\n{}\n]\n", fmt::join(rows, ",\n"));

  const std::vector<Limit> limits = sweep ? std::vector<Limit>() : measure_limits(device, filter);
  if (!limits.empty()) fmt::print("\n{:<32}{:>10}{:>10}\n", "limit", "measured", "most");
  for (const auto& [name, value, most, unit] : limits) {
    on_target &= value < most;
    fmt::print("{:<32}{:>10.2f}{:>10.2f}  {:<7}{}\n", name, value, most, value < most ? "ok" : "over", unit);
  }
  if (rows.empty() && limits.empty()) {
    throw std::runtime_error(fmt::format("no case of {} has '{}' in its name\nFix: leave --filter out to see them all.",
                                         device.name(), filter));
  }
  return !correct ? 1 : on_target ? 0 : 3;
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) try {
  const std::array<option, 7> options{{{"device", required_argument, nullptr, 'd'},
                                       {"filter", required_argument, nullptr, 'f'},
                                       {"json", required_argument, nullptr, 'j'},
                                       {"probe", required_argument, nullptr, 'p'},
                                       {"sweep", no_argument, nullptr, 's'},
                                       {"help", no_argument, nullptr, 'h'}}};
  std::map<int, std::string> given;
  for (int found = 0; (found = getopt_long(count, arguments, "", options.data(), nullptr)) != -1;) {
    given[found] = optarg != nullptr ? optarg : "";
  }
  if (given.contains('h') || given.contains('?') || optind < count) {
    std::fputs(bench::usage, given.contains('h') ? stdout : stderr);
    return given.contains('h') ? 0 : 2;
  }
  if (given.contains('p')) {
    bench::probe(given['d'], given['p']);
    return 0;
  }
  return bench::run(given.contains('d') ? upsweep::Device(given['d']) : upsweep::Device::best(), given['f'], given['j'],
                    given.contains('s'));
} catch (const std::exception& error) {
  std::fprintf(stderr, "upsweep-bench: %s\n", error.what());
  return 2;
}
