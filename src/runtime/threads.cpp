#include "upsweep/base/threads.hpp"

#include <fmt/format.h>

#include <atomic>
#include <charconv>

#include "base/refuse.hpp"
#include "runtime/cores.hpp"
#include "runtime/interruption.hpp"

namespace upsweep {
namespace {

constexpr int most_threads = 1024;

std::atomic<int> chosen_threads = 0;

int default_threads() {
  const char* given = std::getenv("UPSWEEP_NUM_THREADS");
  const std::string_view word = given != nullptr ? given : "";
  if (word.empty()) return std::min(static_cast<int>(available_cores()), most_threads);
  int count = 0;
  if (std::from_chars(word.begin(), word.end(), count).ptr != word.end() || count < 1 || count > most_threads) {
    refuse(fmt::format("UPSWEEP_NUM_THREADS is '{}'", word),
           fmt::format("set it to a number from 1 to {}, or leave it empty.", most_threads));
  }
  return count;
}

}  // namespace

int get_num_threads() {
  if (const int count = chosen_threads.load(std::memory_order_relaxed); count > 0) return count;
  static const int count = default_threads();
  return count;
}

void set_num_threads(int count) {
  if (count < 1 || count > most_threads)
    refuse(fmt::format("the number of threads is {}", count), fmt::format("pass a number from 1 to {}.", most_threads));
  chosen_threads = count;
}

const Interruption*& Interruption::current() {
  thread_local const Interruption* innermost = nullptr;
  return innermost;
}

}  // namespace upsweep
