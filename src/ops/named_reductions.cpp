// The reductions that are a map and an operator.
#include <fmt/format.h>

#include "ops/derived_sources.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {
namespace {

using Options = NamedReduceProgramOptions;

ReduceProgramOptions plain(const Options& options) {
  return {.segments = options.segments, .strategy = options.strategy};
}

Program extreme_position(const Target& target, const Source& source, const Sink& sink, const Options& options, Op op) {
  const std::string name = op == Op::min ? "argmin" : "argmax";
  const Type type = scalar_type(source, name), position_type = tuning::count_type(target, source.capacity());
  const u64 nowhere = detail::identity_bits(Op::min, position_type);

  // Ties go to the lower position, which makes the operator commutative.
  const auto better = [op](const Record& a, const Record& b) {
    const auto beats = [op](Value x, Value y) { return (op == Op::min ? x < y : x > y) || (isnan(x) && !isnan(y)); };
    return where(beats(a[0], b[0]) || (!beats(b[0], a[0]) && a[1] < b[1]), a, b);
  };
  Monoid best(better, {type, position_type}, std::array{detail::identity_bits(op, type), nowhere},
              {.commutative = true});
  best.picks = op;
  const Sink position = sink.after(2, [&](const Record& winner) {
    const auto& [axis, offsets, keys, row] = options.segments;
    if (!axis && !offsets) trap_if(winner[1] == nowhere, name + " was given no elements");
    const Value item = row ? winner[1] / Value(*row) : winner[1];
    return Record(where(winner[1] == nowhere, i64{-1}, cast<i64>(axis ? item % Value(axis->length) : item)));
  });
  return reduce_program(target, Source::zip({source, positions_of(source)}), position, best, plain(options));
}

Program count(const Target& target, const Source& source, const Sink& sink, Type type, const Options& options) {
  const Sink as_i64 = sink.after(1, [](const Record& total) { return total.as({Type::i64}); });
  return reduce_program(target, source, as_i64, Monoid(Op::add, {type}), plain(options));
}

}  // namespace

Program count_nonzero_program(const Target& target, const Source& source, const Sink& sink, const Options& options) {
  return count(target, truth_of(source, "count_nonzero"), sink, tuning::count_type(target, source.capacity()), options);
}

Program popcount_program(const Target& target, const Source& source, const Sink& sink, const Options& options) {
  if (const Type type = scalar_type(source, "popcount"); is_float(type)) {
    throw Error(ErrorKind::type, fmt::format("popcount takes integers or bool, not {}", name_of(type)),
                "map the elements through reinterpret<std::uint32_t>() to count a float's bits.");
  }
  const Source ones = source.map([](const Record& item) { return Record(cast<u32>(count_ones(item[0]))); });
  return count(target, ones, sink, Type::u64, options);
}

Program any_program(const Target& target, const Source& source, const Sink& sink, const Options& options) {
  return reduce_program(target, truth_of(source, "any"), sink, Monoid(Op::bit_or, {Type::boolean}), plain(options));
}

Program all_program(const Target& target, const Source& source, const Sink& sink, const Options& options) {
  return reduce_program(target, truth_of(source, "all"), sink, Monoid(Op::bit_and, {Type::boolean}), plain(options));
}

Program argmin_program(const Target& target, const Source& source, const Sink& sink, const Options& options) {
  return extreme_position(target, source, sink, options, Op::min);
}

Program argmax_program(const Target& target, const Source& source, const Sink& sink, const Options& options) {
  return extreme_position(target, source, sink, options, Op::max);
}

}  // namespace upsweep
