#include "upsweep/collective/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "collective/records.hpp"
#include "dsl/trace.hpp"

namespace upsweep {
namespace {

/// What reading one element at a random place costs.
constexpr u32 sector_bytes = 32;

u32 field_bytes(const Types& types) {
  return std::transform_reduce(types.begin(), types.end(), 0U, std::plus(), size_of);
}

auto one_by_one(const std::function<Record(Value)>& element) {
  return [element](Value first, u32 count, RunOptions) {
    Run run;
    for (u32 k = 0; k < count; ++k) run.push_back(element(first + k));
    return run;
  };
}

}  // namespace

Source::Source(Types types, Size capacity, u32 cost, Read read)
    : types_(std::move(types)),
      capacity_(std::move(capacity)),
      cost_(cost),
      read_(std::make_shared<Read>(std::move(read))) {}

Source::Source(const Buffer& buffer)
    : Source(buffer.types(), buffer.size(), buffer.id()->layout.size,
             [buffer](Value first, u32 count, RunOptions options) { return buffer.load_run(first, count, options); }) {
  buffer_ = buffer;
}

Source Source::with(Types types, u32 cost, Read read, Geometry geometry) const {
  Source result(std::move(types), capacity_, cost, std::move(read));
  result.device_length_ = device_length_;
  result.geometry_ = std::move(geometry);
  return result;
}

Source Source::replaced(Types types, const std::function<Run(Value, u32)>& read) const {
  return with(std::move(types), 0, [read](Value first, u32 count, RunOptions) { return read(first, count); }, {});
}

Source Source::generate(const Size& size, const std::function<Record(Value)>& element) {
  return {result_types({Type::u64}, [&](const Record& index) { return element(index[0]); }), size, 0,
          one_by_one(element)};
}

Source Source::zip(const std::vector<Source>& sources) {
  if (sources.empty()) throw Error(ErrorKind::argument, "zip was given no sources", "pass at least one.");
  Source result = side_by_side(sources, sources[0]);
  for (const Source& source : std::span(sources).subspan(1)) result = result.limited_to(source);
  return result;
}

Source Source::side_by_side(const std::vector<Source>& sources, const Source& leader) {
  if (sources.size() == 1) return sources[0];
  const auto read_all = [sources](Value first, u32 count, RunOptions options) {
    Run run(count);
    for (const Source& source : sources) {
      const Run part = source.read(first, count, options);
      for (u32 k = 0; k < count; ++k) run[k].insert(run[k].end(), part[k].begin(), part[k].end());
    }
    return run;
  };
  Source result = leader.with({}, 0, read_all, {});
  for (const Source& source : sources) {
    result.geometry_.include(source.geometry_);
    result.types_.insert(result.types_.end(), source.types_.begin(), source.types_.end());
    result.cost_ += source.cost_;
  }
  return result;
}

Source Source::costing(u32 bytes) const {
  Source result = *this;
  result.cost_ += bytes;
  return result;
}

u32 Source::scattered_cost() const { return std::max(cost_, sector_bytes); }

Source Source::limited_to(const Source& other) const {
  Source result = *this;
  if (!other.capacity_.same_as(capacity_)) result.capacity_ = minimum(capacity_, other.capacity_);
  if (device_length_ || other.device_length_) {
    result.device_length_ = std::make_shared<Length>([*this, other] { return minimum(length(), other.length()); });
  }
  return result;
}

Source Source::limited_to(const std::function<Value()>& most) const {
  Source result = *this;
  result.device_length_ = std::make_shared<Length>([*this, most] { return minimum(length(), most()); });
  return result;
}

Source Source::map(const Transform& transform) const {
  const auto read_mapped = [*this, transform](Value first, u32 count, RunOptions options) {
    Run run = read(first, count, options);
    std::ranges::transform(run, run.begin(), transform);
    return run;
  };
  Source result = with(result_types(types_, transform), cost_, read_mapped, geometry_);
  const auto [origin, so_far] = unmapped();
  if (field_bytes(origin.types_) >= field_bytes(result.types_)) return result;
  result.unmapped_ = std::make_shared<std::pair<Source, Transform>>(
      origin, [first = so_far, transform](const Record& record) { return transform(first(record)); });
  return result;
}

std::pair<Source, Transform> Source::unmapped() const {
  return unmapped_ ? *unmapped_ : std::pair<Source, Transform>(*this, std::identity());
}

Source Source::either(const std::function<Value()>& condition, const Source& first, const Source& second) {
  const auto read_one = [=](Value position, u32 count, RunOptions options) {
    RunVariable run(count, zeros(first.types_));
    const auto take = [&](const Source& from) { run.set(from.read(position, count, options)); };
    if_(condition(), [&] { take(first); }, [&] { take(second); });
    return run.get();
  };
  Source result = first.with(first.types_, first.cost_, read_one, {});
  result.device_length_ = std::make_shared<Length>([=] { return where(condition(), first.length(), second.length()); });
  return result;
}

Source Source::as(const Types& types) const {
  return types == types_ ? *this : map([types](const Record& record) { return record.as(types); });
}

Source Source::gather(const Source& indices, const Supplier& fill) const {
  require_integers(indices.types_, "indices");
  // What a byte can index stays in cache.
  const u32 cost = indices.cost_ + (size_of(indices.types_[0]) == 1 ? 0 : scattered_cost());
  const auto fetch = [*this, indices, fill](Value first, u32 count, RunOptions options) {
    Run run = indices.read(first, count, options);
    const Value end = length();
    for (Record& record : run) {
      const Value index = cast<u64>(record[0]);  // A negative one lands past any end.
      record = at_or(index < end, index, fill());
    }
    return run;
  };
  return indices.with(types_, cost, fetch, indices.geometry_);
}

Source Source::gather_rows(const Source& indices, const Supplier& fill, const Size& row, const Size& size,
                           Type index_type) const {
  require_integers(indices.types_, "indices");
  const auto fetch = [=, *this](Value first, u32 count, RunOptions options) {
    const u32 piece = options.aligned ? static_cast<u32>(std::gcd(u64{count}, row.facts().multiple_of)) : 1;
    const Value rows = device_length_ ? length() / Value(row) : Value(capacity_ / row);
    Run run;
    for (u32 offset = 0; offset < count; offset += piece) {
      const Cell cell = cell_of(first, offset, row, index_type, options);
      const Value index = cast<u64>(indices.at(cell.row)[0]), column = cell.column;
      RunVariable elements(piece, fill().as(types_));
      if_(index < rows, [&] {
        elements.set(read(index.as(column.type()) * Value(row).as(column.type()) + column, piece,
                          {.cache = options.cache == Cache::scattered ? options.cache : Cache::normal}));
      });
      std::ranges::copy(elements.get(), std::back_inserter(run));
    }
    return run;
  };
  Source result(types_, size, cost_, fetch);
  result.geometry_.lines = {{row, index_type}};
  result.geometry_.is_gathered = true;
  if (indices.device_length_)
    result.device_length_ = std::make_shared<Length>([indices, row] { return indices.length() * Value(row); });
  return result;
}

Source Source::strided(const Strides& strides) const {
  using enum StrideClass::Last;
  const auto read_pieces = [*this, strides](Value first, u32 count, RunOptions options) {
    Run run;
    strides.for_each_piece(first, count, options, [&](u32 /*offset*/, Value place, u32 piece) {
      Run part = read(place, strides.known.last == unit ? piece : 1, {options.aligned || piece == 1, options.cache});
      while (part.size() < piece)
        part.push_back(strides.known.last == zero ? part[0]
                                                  : at(strides.advanced(place, Value(static_cast<u32>(part.size())))));
      run.insert(run.end(), part.begin(), part.end());
    });
    return run;
  };
  Source result(types_, strides.size, strides.known.last == other ? scattered_cost() : cost_, read_pieces);
  result.geometry_ = strides.geometry();
  return result;
}

Source Source::anchored(Value first) const {
  if (geometry_.lines.empty()) return *this;
  const auto read_near = [*this, anchor = cast<u64>(first)](Value position, u32 count, RunOptions options) {
    options.anchor = anchor;
    return read(position, count, options);
  };
  return with(types_, cost_, read_near, {});
}

void Source::within_lines(const std::vector<Value>& firsts, Value count,
                          const std::function<void(const std::vector<Source>&)>& body) const {
  if (geometry_.lines.empty()) return body(std::vector(firsts.size(), *this));
  Value all_fit = true;
  std::vector<Source> near;
  for (const Value first : firsts) {
    all_fit = all_fit && geometry_.left_in_line(first) >= count;
    near.push_back(anchored(first));
  }
  if_(all_fit, [&] { body(near); }, [&] { body(std::vector(firsts.size(), with(types_, cost_, *read_, {}))); });
}

Source Source::strided(const Size& step) const {
  const Size size = ceil_div(capacity_, step);
  Source result = strided(Strides{.size = size, .first = 0, .axes = {{size, step}}});
  if (device_length_) {
    result.device_length_ =
        std::make_shared<Length>([*this, step] { return length() / Value(step) + (length() % Value(step) != 0); });
  }
  return result;
}

Source Source::reversed() const {
  const auto read_backwards = [*this](Value first, u32 count, RunOptions options) {
    Run run = read(length() - first - count, count, {options.aligned && length_multiple() % count == 0, options.cache});
    std::ranges::reverse(run);
    return run;
  };
  return with(types_, cost_, read_backwards, {});
}

Source Source::rows(u32 width) const {
  const auto read_rows = [*this, width](Value first, u32 count, RunOptions options) {
    return equal_parts(joined(read(first * width, count * width, {options.aligned, options.cache})), count);
  };
  Source result(repeated(types_, width), capacity_ / width, cost_ * width, read_rows);
  if (device_length_) result.device_length_ = std::make_shared<Length>([*this, width] { return length() / width; });
  return result;
}

Source Source::shifted(const std::function<Value()>& distance, const Supplier& fill) const {
  const auto element = [*this, distance, fill](Value index) {
    const Value from = index - cast<u64>(distance());
    return at_or(from < length(), from, fill());
  };
  return with(types_, cost_, one_by_one(element), {});
}

Source Source::take(const Buffer& count) const {
  require_integers(count.types(), "a count");
  return limited_to([count] { return cast<u64>(maximum(count.load(0), 0)); });
}

Value Source::length() const { return device_length_ ? (*device_length_)() : Value(capacity_); }

u64 Source::length_multiple() const { return device_length_ ? 1 : capacity_.facts().multiple_of; }

Record Source::at(Value index) const { return read(index, 1)[0]; }

Record Source::at_or(Value exists, Value index, const Record& otherwise) const {
  RecordVariable result(otherwise.as(types_));
  if_(exists, [&] { result = at(index); });
  return result;
}

Run Source::read(Value first, u32 count, RunOptions options) const {
  return (*read_)(cast<u64>(first), count, options);
}

}  // namespace upsweep
