#include "upsweep/collective/sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "collective/records.hpp"
#include "dsl/trace.hpp"

namespace upsweep {

Sink::Sink(const Buffer& buffer)
    : Sink(of_runs(buffer.size(), buffer.types(),
                   buffer.id()->alignment / std::gcd(buffer.id()->alignment, buffer.id()->layout.size),
                   [buffer](Value first, auto run, RunOptions options) { buffer.store_run(first, run, options); })) {
  contents_ = buffer;
}

Sink Sink::of_runs(const Size& size, const Types& types, u32 natural_run, Store store, Geometry geometry) {
  Sink sink;
  sink.geometry_ = std::move(geometry);
  sink.fields_ = types.size();
  sink.stored_types_ = types;
  sink.capacity_ = size;
  sink.natural_run_ = natural_run;
  sink.prepare_ = [types](const Record& record) { return record.as(types); };
  sink.store_ = std::move(store);
  return sink;
}

Sink Sink::generate(const Size& size, const Types& types, const std::function<void(Value, const Record&)>& store) {
  return of_runs(size, types, 1, [store](Value first, std::span<const Record> run, RunOptions) {
    for (u32 k = 0; k < run.size(); ++k) store(cast<u64>(first) + k, run[k]);
  });
}

Sink Sink::discard(std::size_t fields) {
  return unzip({}).after(fields, [](const Record&) { return Record(); });
}

Sink Sink::unzip(const std::vector<Sink>& sinks) {
  Sink all;
  std::vector<Source> contents;
  for (const Sink& sink : sinks) {
    all.fields_ += sink.fields_;
    all.stored_types_.insert(all.stored_types_.end(), sink.stored_types_.begin(), sink.stored_types_.end());
    all.capacity_ = minimum(all.capacity_, sink.capacity_);
    all.natural_run_ = std::min(all.natural_run_, sink.natural_run_);
    all.geometry_.include(sink.geometry_);
    if (sink.contents_) contents.push_back(*sink.contents_);
  }
  if (!sinks.empty() && contents.size() == sinks.size()) all.contents_ = Source::zip(contents);
  all.prepare_ = [sinks](const Record& record) {
    Record prepared;
    std::size_t field = 0;
    for (const Sink& sink : sinks) {
      std::ranges::copy(sink.prepare(slice(record, field, sink.fields_)), std::back_inserter(prepared));
      field += sink.fields_;
    }
    return prepared;
  };
  all.store_ = [sinks](Value first, std::span<const Record> run, RunOptions options) {
    std::size_t field = 0;
    for (const Sink& sink : sinks) {
      Run part;
      for (const Record& record : run) part.push_back(slice(record, field, sink.stored_types_.size()));
      sink.store(first, part, options);
      field += sink.stored_types_.size();
    }
  };
  return all;
}

Sink Sink::after(std::size_t fields, const Transform& transform) const {
  Sink sink = *this;
  sink.fields_ = fields;
  sink.contents_.reset();
  sink.prepare_ = [*this, transform](const Record& record) { return prepare(transform(record)); };
  return sink;
}

Sink Sink::reversed(const Source& source) const {
  Sink sink = *this;
  sink.contents_.reset();
  sink.geometry_ = {};
  sink.natural_run_ = static_cast<u32>(std::gcd(u64{natural_run_}, source.length_multiple()));
  sink.store_ = [*this, source](Value first, std::span<const Record> run, RunOptions options) {
    options.aligned = options.aligned && source.length_multiple() % run.size() == 0;
    store(source.length() - first - run.size(), Run(run.rbegin(), run.rend()), {options.aligned, options.cache});
  };
  return sink;
}

Sink Sink::rows(u32 width) const {
  Sink sink = unzip(std::vector(width, *this));
  sink.capacity_ = capacity_ / width;
  sink.contents_.reset();
  sink.geometry_ = {};
  sink.natural_run_ = natural_run_ / std::gcd(natural_run_, width);
  sink.store_ = [*this, width](Value first, std::span<const Record> run, RunOptions options) {
    store(cast<u64>(first) * width, equal_parts(joined(run), run.size() * width), {options.aligned, options.cache});
  };
  return sink;
}

Sink Sink::strided(const Strides& strides) const {
  const bool is_unit = strides.known.last == StrideClass::Last::unit;
  Sink sink = *this;
  sink.capacity_ = strides.size;
  sink.contents_.reset();
  sink.geometry_ = strides.geometry();
  sink.natural_run_ = is_unit ? std::gcd(natural_run_, strides.known.run) : 1;
  sink.store_ = [*this, strides, is_unit](Value first, std::span<const Record> run, RunOptions options) {
    strides.for_each_piece(cast<u64>(first), run.size(), options, [&](u32 offset, Value place, u32 piece) {
      if (is_unit) return store(place, run.subspan(offset, piece));
      for (u32 k = 0; k < piece; ++k) store(strides.advanced(place, k), run.subspan(offset + k, 1));
    });
  };
  return sink;
}

Sink Sink::anchored(Value first) const {
  if (geometry_.lines.empty()) return *this;
  Sink sink = *this;
  sink.geometry_ = {};
  sink.store_ = [*this, anchor = cast<u64>(first)](Value position, std::span<const Record> run, RunOptions options) {
    options.anchor = anchor;
    store(position, run, options);
  };
  return sink;
}

Sink Sink::beside(const Source& side, const Types& types,
                  const std::function<Record(const Record&, const Record&)>& transform) const {
  const auto store_beside = [*this, side, transform](Value first, std::span<const Record> own, RunOptions options) {
    options.anchor.reset();
    Run run = side.read(first, own.size(), {.aligned = options.aligned});
    std::ranges::transform(own, run, run.begin(), transform);
    write_run(first, run, options);
  };
  return of_runs(capacity_, types, natural_run_, store_beside);
}

Sink Sink::limited_to(const Source& source, const Types& types) const {
  // All work waits for the store, so that none is done for an element that is dropped.
  return generate(capacity_, types, [*this, source](Value index, const Record& record) {
    if_(index < source.length(), [&] { write(index, record); });
  });
}

void Sink::write(Value index, const Record& record) const { write_run(index, {record}); }

void Sink::write_run(Value first, Run run, RunOptions options) const {
  for (Record& record : run) record = prepare(record);
  store(first, run, options);
}

Record Sink::prepare(const Record& record) const {
  if (record.size() != fields_) {
    throw Error(ErrorKind::type,
                fmt::format("the result is {}, but the output takes {} field(s)", name_of(record.types()), fields_),
                "use an output of the result's type, or convert on the way with into() or unzip().");
  }
  return prepare_(record);
}

void Sink::store(Value first, std::span<const Record> prepared, RunOptions options) const {
  store_(first, prepared, options);
}

}  // namespace upsweep
