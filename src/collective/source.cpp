#include "upsweep/collective/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/trace.hpp"

namespace upsweep {
namespace {

/// What reading one element at a random place costs.
constexpr u32 sector_bytes = 32;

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

Source Source::with(Types types, u32 cost, Read read) const {
  Source result(std::move(types), capacity_, cost, std::move(read));
  result.device_length_ = device_length_;
  return result;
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
  Source result = leader.with({}, 0, [sources](Value first, u32 count, RunOptions options) {
    Run run(count);
    for (const Source& source : sources) {
      const Run part = source.read(first, count, options);
      for (u32 k = 0; k < count; ++k) run[k].insert(run[k].end(), part[k].begin(), part[k].end());
    }
    return run;
  });
  for (const Source& source : sources) {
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
  return with(result_types(types_, transform), cost_, [*this, transform](Value first, u32 count, RunOptions options) {
    Run run = read(first, count, options);
    std::ranges::transform(run, run.begin(), transform);
    return run;
  });
}

Source Source::as(const Types& types) const {
  return types == types_ ? *this : map([types](const Record& record) { return record.as(types); });
}

Source Source::gather(const Source& indices, const Supplier& fill) const {
  require_integers(indices.types_, "indices");
  // What a byte can index stays in cache.
  const u32 cost = indices.cost_ + (size_of(indices.types_[0]) == 1 ? 0 : scattered_cost());
  return indices.with(types_, cost, [*this, indices, fill](Value first, u32 count, RunOptions options) {
    Run run = indices.read(first, count, options);
    const Value end = length();
    for (Record& record : run) {
      const Value index = cast<u64>(record[0]);  // A negative one lands past any end.
      record = at_or(index < end, index, fill());
    }
    return run;
  });
}

Source Source::strided(const Size& step) const {
  Source result(types_, ceil_div(capacity_, step), scattered_cost(),
                one_by_one([*this, step](Value index) { return at(index * Value(step)); }));
  if (device_length_) {
    result.device_length_ =
        std::make_shared<Length>([*this, step] { return length() / Value(step) + (length() % Value(step) != 0); });
  }
  return result;
}

Source Source::reversed() const {
  return with(types_, cost_, [*this](Value first, u32 count, RunOptions options) {
    options.aligned = options.aligned && length_multiple() % count == 0;
    Run run = read(length() - first - count, count, options);
    std::ranges::reverse(run);
    return run;
  });
}

Source Source::rows(u32 width) const {
  Source result(repeated(types_, width), capacity_ / width, cost_ * width,
                [*this, width](Value first, u32 count, RunOptions options) {
                  const Run elements = read(first * width, count * width, options);
                  Run run(count);
                  for (u32 i = 0; i < elements.size(); ++i)
                    std::ranges::copy(elements[i], std::back_inserter(run[i / width]));
                  return run;
                });
  if (device_length_) result.device_length_ = std::make_shared<Length>([*this, width] { return length() / width; });
  return result;
}

Source Source::shifted(const std::function<Value()>& distance, const Supplier& fill) const {
  return with(types_, cost_, one_by_one([*this, distance, fill](Value index) {
                const Value from = index - cast<u64>(distance());
                return at_or(from < length(), from, fill());
              }));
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
