// Where the elements of a view lie, and what schedules may know of that. Nothing here is for users.
#pragma once

#include <optional>

#include "upsweep/dsl/buffer.hpp"

namespace upsweep {

/// Divides an unsigned integer. For a u32 it multiplies by a reciprocal from the host, so the divisor is at most 2^31.
Value quotient(Value dividend, const Size& divisor);

/// Gives the row and the column of the element that is `offset` into a run, among rows of `width`.
Cell cell_of(Value position, std::uint32_t offset, const Size& width, Type index_type, const RunOptions& options);

/// How the positions of a source or a sink relate to memory. That of a dense one is empty.
struct Geometry {
  /// Elements are evenly spaced from each multiple of the length up to the next.
  struct Line {
    Size length;
    Type index_type;
  };
  /// Read as a row-major array of the shape (any, length, inner), the elements have their neighbours in memory along
  /// the middle axis.
  struct Transposition {
    Size length;
    Size inner;
  };

  /// Adds what holds for elements that lie beside these.
  void include(const Geometry& other);
  /// Counts the elements from `index` on that share all their lines with it, as a u64.
  Value left_in_line(Value index) const;

  std::vector<Line> lines;
  std::optional<Transposition> transposition;
  bool is_gathered = false;  ///< Whether a line may lie anywhere, so that no prefetcher can guess the next.
};

/// What a program knows of a view's strides. Their values and the lengths of the axes are its arguments.
struct StrideClass {
  enum class Last : std::uint8_t { unit, zero, other };

  Last last = Last::other;
  /// So many elements from a multiple of this number lie in one line. At a unit stride they are aligned too.
  std::uint32_t run = 1;
  /// The axis that has a smaller stride than the last, if reading in order would waste most of each cache line.
  std::optional<std::uint32_t> nearest{};
};

/// How the places of a view follow each other along a line. Each case is a special one of that before.
enum class Spacing : std::uint8_t { uneven, even, zero };

/// Element i of a view lies at `first`, plus each of its row-major coordinates times the stride of that axis.
struct Strides {
  struct Axis {
    Size length;
    Size stride;  ///< A negative one wraps.
  };

  /// Calls `body(offset, place, count)` on the pieces of a run that are evenly spaced.
  template <class Body>
  void for_each_piece(Value position, std::uint32_t count, const RunOptions& options, const Body& body) const {
    const std::uint32_t piece = piece_length(count, options);
    for (std::uint32_t offset = 0; offset < count; offset += piece)
      body(offset, place_of(position, offset, options), piece);
  }
  /// Gives the place of the element that comes `count` after the one at `place`, in the same line.
  Value advanced(Value place, Value count) const;
  Geometry geometry() const;

  Size size;
  Size first;
  std::vector<Axis> axes;
  StrideClass known{};
  Type index_type = Type::u64;  ///< This holds both positions and places.
  /// This holds along any LineStep's line. Unless it is uneven, the places of a run from there are evenly spaced.
  Spacing spacing = Spacing::uneven;

 private:
  std::uint32_t piece_length(std::uint32_t count, const RunOptions& options) const;
  Value place_of(Value position, std::uint32_t offset, const RunOptions& options) const;
};

}  // namespace upsweep
