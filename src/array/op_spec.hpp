// All that is particular to an operation, above its builder. C++, Python, the command and the catalog read it.
#pragma once

#include <algorithm>

#include "array/node.hpp"
#include "ops/fused.hpp"

namespace upsweep::detail {

template <class Enum, class Item, std::size_t count>
class ByName {
 public:
  std::optional<Item>& operator[](Enum name) { return items_[static_cast<std::size_t>(name)]; }
  const std::optional<Item>& operator[](Enum name) const { return items_[static_cast<std::size_t>(name)]; }

 private:
  std::array<std::optional<Item>, count> items_;
};

template <class Item>
using ByRole = ByName<Role, Item, role_count>;

inline constexpr auto all_roles = [] {
  std::array<Role, role_count> roles{};
  for (std::size_t i = 0; i < role_count; ++i) roles[i] = static_cast<Role>(i);
  return roles;
}();

/// The sizes that a program takes as parameters, besides the lengths of its arrays.
enum class Dimension : u8 {
  segments,
  length,
  row,
  bins,
  k,
  indices,
  moved_rows,
  moved_row,
  moved_axis,
  states,
  symbols
};
constexpr std::size_t dimension_count = static_cast<std::size_t>(Dimension::symbols) + 1;

struct Result {
  /// What an output that is given must have.
  enum class Fit : u8 { shape, size, any_length };

  const Layout* layout;  ///< These are its types unless the caller chooses others.
  Shape shape;
  Fit fit = Fit::size;
  u64 most = 0;                   ///< If it has positions or counts, none is above this.
  bool is_sure_to_reach = false;  ///< Whether an output that cannot hold `most` is refused at once.
  std::optional<Role> totals{};   ///< The operand whose elements it accumulates, if there is one.
  std::string_view role = "output";
};

/// What follows from a call's types, shapes and keywords, with no data.
struct Inference {
  struct Passed {
    Dimension name;
    u64 value;
    SizeFacts facts;
  };

  /// The program knows just these facts of the value.
  void pass(Dimension name, u64 value, SizeFacts facts) { dimensions.push_back({name, value, facts}); }

  std::optional<u64> value_of(Dimension name) const {
    const auto found = std::ranges::find(dimensions, name, &Passed::name);
    return found != dimensions.end() ? std::optional(found->value) : std::nullopt;
  }

  PooledVector<Result> results;
  PooledVector<Passed> dimensions;
  u64 most_count = 0;            ///< An operation that has a count gives none above this.
  bool is_empty = false;         ///< Whether there is nothing to launch.
  bool needs_count = false;      ///< Whether only a first run can tell how long new results must be.
  u64 likely_count = 0;          ///< That run keeps up to so many results, which may spare a second.
  std::vector<Memory> kept{};    ///< These are all its results and their count, if it has.
  std::optional<u8> fallback{};  ///< This strategy takes over if the call's finds no room for its scratch.
};

/// All that a builder sees of a call. Everything here is a part of the key.
struct Lowered {
  const Source& operator[](Role role) const { return sources[role].value(); }
  /// Gives the one element of an operand, or nothing if the call has no such operand.
  Supplier supplier(Role role) const;
  template <class Strategy>
  Strategy strategy_as() const {
    return static_cast<Strategy>(strategy);
  }

  const Target& target;
  Keywords keywords;  ///< Those that are not compiled in have their defaults.
  u8 strategy;
  ByRole<Source> sources{};
  Transform predicate{};
  Comparison less{};
  bool has_long_input = false;  ///< Whether the code of some source is too long to unroll.
  // The operands may read results that the builder has to supply, as patterns.hpp describes.
  std::optional<Source> mask{};  ///< Elements count only where this holds.
  std::optional<FusedScan> scan{};
  std::optional<Crossing> crossing{};
  std::optional<FusedTotals> totals{};
  std::optional<Monoid> op{};
  ByName<Dimension, Size, dimension_count> sizes{};
  std::vector<Sink> sinks{};
  std::optional<Buffer> updated{};  ///< This stands in for the sinks of an operation that writes bins or slots.
};

enum class Writes : u8 {
  apart,     ///< Its outputs lie apart from all that it reads.
  in_place,  ///< An output may be exactly an array that it reads in order.
  bins,      ///< It updates one output in any order.
  slots,     ///< It does so too, and keeps what it does not hit, so the caller must give that output.
  tables,    ///< Its lambda stores, and it has no results.
};

enum class CountUse : u8 {
  none,
  ends_results,    ///< Those past it are unspecified.
  divides_results  ///< Those before it were kept.
};

/// How the results of an input's chunks make that of the whole.
enum class Streaming : u8 {
  none,
  scan,       ///< Each starts from the total so far.
  selection,  ///< They follow each other.
  positions,  ///< They follow each other, and each is moved by the start of its chunk.
  reduce,     ///< Each starts from the total so far, and the last is the result.
  sum,        ///< They are added. For bool, that tells whether any holds.
  product,    ///< They are multiplied. For bool, that tells whether all hold.
  bins,       ///< Each is added to those so far.
  groups,     ///< They are grouped again.
};

/// Which results an operation can read as they are made.
enum class Fuses : u8 {
  none,
  in_place,  ///< A scan, or the totals of segments, since it writes each element where it has read it.
  flat_scan,
  mask,
  mask_or_lines,  ///< A selection, or a scan whose lines it reduces across.
};

inline constexpr std::array<std::string_view, 1> no_strategies{"automatic"};
inline constexpr std::array<std::string_view, 4> scan_strategies{"automatic", "one_group", "chained",
                                                                 "reduce_then_scan"};

struct OpSpec {
  /// Whether it has the operand or keyword of this name.
  bool takes(std::string_view argument) const;
  bool ends_at_count() const { return count == CountUse::ends_results; }
  bool updates() const { return writes == Writes::bins || writes == Writes::slots; }

  std::string_view name;
  std::string_view summary;
  std::string_view operands{};  ///< These name the arrays that the command takes too, with spaces between.
  std::optional<Role> needs{};  ///< This is the one among them that must be given.
  std::string_view keywords{};
  std::span<const std::string_view> strategies = no_strategies;  ///< They are in the order of their enumeration.
  std::optional<Role> rows{};  ///< The items of this operand may be rows, which C++ says with the option `row`.
  /// Checks a call, and may settle what it has left open.
  void (*infer)(Call& call, Inference& inference);
  Program (*build)(const Lowered& call);
  Writes writes = Writes::apart;
  CountUse count = CountUse::none;
  Streaming streaming = Streaming::none;
  bool reduces = false;  ///< Whether each segment gives one item.
  /// Whether even a long input is left out of scratch, because it is read in part, or with one copy of its code.
  bool fuses_any_input = false;
  Fuses fuses = Fuses::none;
};

/// Those that the command and the catalog have, which are all but for_each, mean and reduced.
std::span<const OpSpec* const> operations();

/// Gives C++'s flat arrays the shapes that the options `row` and `axis` speak of.
void give_shapes(Call& call);

// Call::run() is these three in turn.

/// Settles the device, which is `otherwise` or the best if nothing says which, and checks the operands and keywords.
Inference infer(Call& call, const std::optional<Device>& otherwise = {});
/// Allocates the fresh outputs, and checks the lengths of the others.
void fit_outputs(const Call& call, const Inference& inference);
void execute(Call& call, const Inference& inference);

/// Throws what execute() would for arrays that overlap or lie on another device.
void check_arrays(const Call& call, const Inference& inference);

}  // namespace upsweep::detail
