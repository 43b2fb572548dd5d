#pragma once

#include <optional>
#include <source_location>
#include <span>
#include <string>

#include "upsweep/base/operator.hpp"
#include "upsweep/dsl/value.hpp"
#include "upsweep/ir/program.hpp"

namespace upsweep {

/// Consecutive elements, held by one lane.
using Run = std::vector<Record>;

/// For the library. This is a position, as a row of some width and a column.
struct Cell {
  Size width;
  Value row;
  Value column;
};

/// For the library. This is a position, as so many steps of `pitch` along a line that starts at `first`. A run from
/// there goes across such lines, and is either aligned or lies within the axis that the call reduces.
struct LineStep {
  Value first;
  Value pitch;
  Value steps;
  std::optional<Value> across{};  ///< The position may lie so many lines further, within that axis.
};

struct RunOptions {
  /// Promises that the run starts at a multiple of its length, which allows accesses of up to 16 bytes.
  bool aligned = true;
  Cache cache = Cache::normal;
  /// For the library. This is a position in the same line as the run, for every view among a source or a sink.
  std::optional<Value> anchor{};
  /// For the library. A view whose lines have this very width then needs no division to find where the run starts.
  const Cell* cell = nullptr;
  /// For the library. A view that is evenly spaced along that line then divides only for the line's first two places.
  const LineStep* step = nullptr;
};

struct AtomicOptions {
  Order order = Order::relaxed;
  Scope scope = Scope::device;
};

/// A named array of elements that kernels read and write. Copies of a Buffer are the same buffer.
class Buffer {
 public:
  using Location = std::source_location;

  /// An `alignment` of 16 promises that the array passed for it starts at such an address, as a whole Array does.
  static Buffer input(std::string name, const Layout& layout, const Size& size, std::uint32_t alignment = 1);
  static Buffer output(std::string name, const Layout& layout, const Size& size, std::uint32_t alignment = 1);
  /// Memory that the device lends for one run.
  static Buffer scratch(std::string name, const Layout& layout, const Size& size);
  /// Memory of which each group has its own.
  static Buffer shared(std::string name, const Layout& layout, std::uint32_t size);

  explicit Buffer(ir::BufferId id) : id_(std::move(id)) {}

  const ir::BufferId& id() const { return id_; }
  const Size& size() const { return id_->size; }
  const Types& types() const { return id_->layout.types; }

  /// For buffers of scalars.
  Value load(Value index, Location location = Location::current()) const;
  Record load_record(Value index, Location location = Location::current()) const;
  Run load_run(Value first, std::uint32_t count, RunOptions options = {},
               Location location = Location::current()) const;

  /// What is stored is cast to the buffer's types.
  void store(Value index, Value value, Location location = Location::current()) const;
  void store(Value index, const Record& record, Location location = Location::current()) const;
  void store_run(Value first, std::span<const Record> run, RunOptions options = {},
                 Location location = Location::current()) const;

  /// Starts to copy an aligned run of `source` into this shared buffer. It has arrived after wait_copies().
  void copy_async(Value first, const Buffer& source, Value source_first, std::uint32_t count,
                  Location location = Location::current()) const;

  // Atomics take buffers of 32- or 64-bit scalars, and return the value that was there before.
  Value atomic_load(Value index, AtomicOptions options = {}, Location location = Location::current()) const;
  void atomic_store(Value index, Value value, AtomicOptions options = {},
                    Location location = Location::current()) const;
  /// `op` is add, or on integers min, max, bit_and, bit_or or bit_xor.
  Value atomic_update(Op op, Value index, Value value, AtomicOptions options = {},
                      Location location = Location::current()) const;
  Value atomic_exchange(Value index, Value value, AtomicOptions options = {},
                        Location location = Location::current()) const;
  /// Compares bits, so a loop around it ends on NaN too, if it compares bits as well.
  Value atomic_cas(Value index, Value expected, Value desired, AtomicOptions options = {},
                   Location location = Location::current()) const;

  /// For the library, where the target has vector atomics. Adds an aligned run of f32, each element atomically.
  void atomic_add_run(Value first, std::span<const Record> run, Location location = Location::current()) const;

 private:
  ir::BufferId id_;
};

/// Waits for the copies that this lane started. Other lanes may read them after a barrier.
void wait_copies();

}  // namespace upsweep
