#include "catalog/differential.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <future>
#include <mutex>

#include "ops/tuning.hpp"
#include "runtime/runtime.hpp"
#include "upsweep/array/recording.hpp"

namespace upsweep::catalog {
namespace {

/// The cases of a series differ only in their data and size, so that most of them compile nothing.
constexpr std::size_t series_length = 20;
/// Below this, sums of numbers from -2 to 2 are exact in f32 in any order.
constexpr u64 longest_exact = u64{1} << 23;

constexpr std::array element_types{Type::u8,  Type::i8,  Type::u16, Type::i16,  Type::u32, Type::i32,
                                   Type::u64, Type::i64, Type::f16, Type::bf16, Type::f32, Type::f64};
/// Floats take the first three, which do not round.
constexpr std::array operators{Op::add, Op::min, Op::max, Op::mul, Op::bit_and, Op::bit_or, Op::bit_xor};

/// Equal elements stay equal, and zeros stay zero.
HostArray retyped(const HostArray& array, Type type, i64 most_float) {
  HostArray result(type, array.shape);
  for (std::size_t i = 0; i < array.size(); ++i) {
    const u64 mixed = array.bits(i) * 0x9E37'79B9'7F4A'7C15;
    const i64 small = static_cast<i64>(mixed) / 256 % (most_float + 1);
    result.set(i, cast_bits(type, Type::i64, is_float(type) ? small : mixed));
  }
  return result;
}

class Series {
 public:
  Series(const std::vector<Variant>& variants, const Device& device, std::seed_seq&& seed)
      : device_(device), random_(seed), variant_(one_of(variants)) {
    while (!takes(variant_.strategy, *family_)) family_ = &one_of(variant_.entry.families);
    if (chance(2)) type_ = one_of(element_types);
    if (type_ && is_float(*type_) && variant_.strategy == "atomic") type_ = integer_type(size_of(*type_));
    op_ = one_of(std::span(operators).first(type_ && is_float(*type_) ? 3 : operators.size()));

    // The longer, the rarer. All sizes are of one class, and so have the same kernels.
    const u64 most = device.name() == "check" ? 1 << 12 : variant_.strategy == "one_group" ? 1 << 16 : longest_exact;
    for (longest_ = 256 << random_() % 6; longest_ < most && !chance(3);) longest_ *= 2;
    longest_ = std::min(longest_, most);
    const auto class_of = [&](u64 length) { return tuning::length_class(device.target(), length); };
    shortest_ = longest_ <= 256 ? 0 : longest_ / 8;
    while (class_of(shortest_) != class_of(longest_)) shortest_ = class_of(shortest_) + 1;
  }

  /// What went wrong, if anything.
  std::optional<std::string> try_next() {
    const std::size_t size = next_size();
    Problem problem = family_->make(size, random_);
    vary(problem);
    const Defer record = [&](const auto& call) { return [made = Recording(device_, call)] { made.replay(); }; };
    const bool replayed = chance(8);
    const auto found = find_fault(variant_, std::move(problem), device_, replayed ? record : Defer());
    if (!found) return {};
    return fmt::format("{}, {}{}, size {}, {} element(s) in{}: {}", variant_.id, family_->name, changes_, size, offset_,
                       replayed ? ", replayed" : "", *found);
  }

 private:
  bool chance(u64 one_in) { return random_() % one_in == 0; }
  template <class Choices>
  const typename Choices::value_type& one_of(const Choices& choices) {
    return choices[random_() % choices.size()];
  }

  /// Spread evenly in its logarithm, and often next to a round number, where tiles end.
  std::size_t next_size() {
    const double low = std::log2(shortest_ + 1), high = std::log2(longest_ + 1);
    auto size = static_cast<u64>(std::exp2(low + (high - low) * static_cast<double>(random_() % 1001) / 1000));
    if (chance(3)) size = round_up(size, std::bit_ceil(size / 16)) + random_() % 3;
    return std::clamp(size - 1, shortest_, longest_);
  }

  void vary(Problem& problem) {
    problem.offset = offset_;
    dynamic::Keywords& keywords = problem.keywords;
    if (!type_ || family_->freedom == Freedom::fixed) return;
    const bool accumulates = family_->freedom == Freedom::any_accumulation;
    problem.arrays[Role::x] = retyped(*problem.arrays[Role::x], *type_, accumulates ? 2 : 200);
    if (problem.out) problem.out = retyped(*problem.out, *type_, 200);
    changes_ = fmt::format(" as {}", name_of(*type_));
    if (!accumulates) return;
    keywords.op = op_, keywords.dtype = type_, keywords.init = {};
    keywords.exclusive = exclusive_, keywords.reverse = reverse_;
    changes_ += fmt::format(" with {}", dynamic::op_names[static_cast<std::size_t>(op_)]);
  }

  const Device& device_;
  std::mt19937_64 random_;
  const Variant& variant_;
  const Family* family_ = &one_of(variant_.entry.families);
  std::size_t offset_ = chance(2) ? 0 : 1 + random_() % 7;
  bool exclusive_ = chance(2);
  bool reverse_ = chance(2);
  std::optional<Type> type_;
  Op op_;
  u64 shortest_;
  u64 longest_;
  std::string changes_;
};

Device for_this_thread(const Device& device) {
  std::unique_ptr<Backend> own = runtime_of(device).on_thread_stream();
  return own ? runtime_of(device).beside<Device>(std::move(own)) : device;
}

}  // namespace

Verdict try_at_random(const std::vector<Variant>& variants, const Device& device, const Trial& trial) {
  std::vector<Variant> offered;
  for (const Variant& variant : variants) {
    if (is_offered(variant, device)) offered.push_back(variant);
  }
  if (offered.empty()) return conform(variants.at(0), device);

  Verdict verdict;
  std::mutex mutex;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    const Device own = for_this_thread(device);
    for (std::size_t first = 0; (first = next.fetch_add(series_length)) < trial.cases;) {
      Series series(offered, own, {trial.seed, trial.seed >> 32, first});
      for (std::size_t i = first; i < std::min(first + series_length, trial.cases); ++i) {
        const std::optional<std::string> fault = series.try_next();
        const std::scoped_lock lock(mutex);
        if (fault) verdict.failures.push_back(fmt::format("case {}: {}", i + 1, *fault));
        ++verdict.cases;
        if (trial.progress) trial.progress(verdict.cases);
      }
    }
  };
  std::vector<std::future<void>> workers;
  while (workers.size() < trial.threads) workers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& worker : workers) worker.get();
  return verdict;
}

}  // namespace upsweep::catalog
