#pragma once

#include <functional>
#include <optional>
#include <span>

#include "upsweep/collective/source.hpp"

namespace upsweep {

/// Where results go. A sink runs once for each element.
class Sink {
 public:
  Sink(const Buffer& buffer);

  /// Element i is cast to `types` and handed to `store(i, element)`, where i is a u64.
  static Sink generate(const Size& size, const Types& types, const std::function<void(Value, const Record&)>& store);
  static Sink discard(std::size_t fields = 1);
  /// Deals a record's fields out to `sinks`, in order.
  static Sink unzip(const std::vector<Sink>& sinks);

  /// A sink of records of `fields` fields that hands `transform` of each to this one.
  Sink after(std::size_t fields, const Transform& transform) const;
  /// Stores element i where `source`, reversed, has it.
  Sink reversed(const Source& source) const;
  /// A sink of records that are `width` consecutive elements each.
  Sink rows(std::uint32_t width) const;
  /// A sink of records of `types` that drops those past the end of `source`.
  Sink limited_to(const Source& source, const Types& types) const;

  /// How many elements it has room for.
  const Size& capacity() const { return capacity_; }

  // Inside a kernel.
  void write(Value index, const Record& record) const;
  void write_run(Value first, Run run, RunOptions options = {}) const;

  // For the library. It writes in two steps: prepare() computes what is stored, and store() puts it in memory. A
  // schedule may pass the element to another lane between the two.
  Record prepare(const Record& record) const;
  void store(Value first, std::span<const Record> prepared, RunOptions options = {}) const;
  const Types& stored_types() const { return stored_types_; }
  /// Reads what was written, if the sink is no more than buffers.
  const std::optional<Source>& contents() const { return contents_; }
  /// The longest run that one access to each buffer can store.
  std::uint32_t natural_run() const { return natural_run_; }

  using Store = std::function<void(Value first, std::span<const Record> run, RunOptions options)>;
  /// As generate(), but it is handed whole runs.
  static Sink of_runs(const Size& size, const Types& types, std::uint32_t natural_run, Store store,
                      Geometry geometry = {});
  Sink strided(const Strides& strides) const;
  /// A sink of records of `types` that hands on `transform` of each, and of the element of `side` at its position.
  Sink beside(const Source& side, const Types& types,
              const std::function<Record(const Record& own, const Record& side)>& transform) const;
  // These are as for a Source.
  const Geometry& geometry() const { return geometry_; }
  Sink anchored(Value first) const;

 private:
  Sink() = default;

  std::size_t fields_ = 0;
  Types stored_types_;
  Size capacity_ = ~std::uint64_t{0};
  std::uint32_t natural_run_ = 16;
  std::optional<Source> contents_;
  Geometry geometry_;
  Transform prepare_;
  Store store_;
};

}  // namespace upsweep
