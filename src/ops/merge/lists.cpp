#include "ops/merge/lists.hpp"

#include <fmt/format.h>

#include "ops/each.hpp"

namespace upsweep {
namespace {

Types key_types(const Source& a, const Source& b, std::size_t value_fields) {
  if (a.types() != b.types() || value_fields >= a.types().size()) {
    throw Error(ErrorKind::type, fmt::format("{} cannot be merged with {}", name_of(a.types()), name_of(b.types())),
                "give both inputs one type with map(), in which some field is a key.");
  }
  return {a.types().begin(), a.types().end() - static_cast<std::ptrdiff_t>(value_fields)};
}

Source as_long_as_both(const Source& a, const Source& b) {
  const Source both = Source::generate(a.capacity() + b.capacity(), [](Value) { return Record(); });
  return a.has_device_length() || b.has_device_length() ? both.limited_to([=] { return a.length() + b.length(); })
                                                        : both;
}

}  // namespace

SortedLists::SortedLists(const Target& target, Source first, Source second, const MergeProgramOptions& options,
                         decltype(&merge_path) path)
    : a(std::move(first)),
      b(std::move(second)),
      both(as_long_as_both(a, b)),
      ordering(key_types(a, b, options.value_fields), options.descending, {}, options.descending_fields, options.less),
      shape(merge_shape(target, ordering, a.types())),
      index_type(tuning::count_type(target, both.capacity())),
      path_(path) {
  // A group would spend as long on its searches as on its tile, so a launch before does them all side by side.
  if (!tuning::cuts_merges_ahead(target, shape, both.capacity())) return;
  splits_ = Buffer::scratch("splits", Layout::of(Types(2, index_type)), shape.tiling.tiles(both.capacity()) + 1);
  prelude = for_each_index("locate_splits", target, splits_->size(),
                           [&](Value boundary) { splits_->store(boundary, locate(boundary)); });
}

Record SortedLists::locate(Value boundary) const {
  const auto listed = [&](const Source& source) {
    return SortedList{std::bind_front(&Source::at, &source), source.length().as(index_type)};
  };
  const Value steps = minimum(cast<u64>(boundary) * shape.tiling.tile_size(), both.length()).as(index_type);
  return path_(steps, listed(a), listed(b), ordering.comparison(), shape.grain(shape.tiling.tile_size()));
}

std::array<MergePart, 2> SortedLists::parts_of(Value tile) const {
  const auto split = [&](Value boundary) { return splits_ ? splits_->load_record(boundary) : locate(boundary); };
  const Record from = split(tile), to = split(tile + 1);
  const Value steps = to[0] + to[1], size = steps - minimum(from[0] + from[1], steps);
  const Value a_size = minimum(to[0] - minimum(from[0], to[0]), size);
  return {{{cast<u64>(from[0]), cast<u32>(a_size)}, {cast<u64>(from[1]), cast<u32>(size - a_size)}}};
}

void SortedLists::load(const MergeTile& tile, const std::array<MergePart, 2>& parts) const {
  tile.load([&](Value index) { return a.at(index); }, parts[0], [&](Value index) { return b.at(index); }, parts[1]);
}

}  // namespace upsweep
