// A call of an operation, from the words of the command line to keywords, paths and shapes.
#pragma once

#include "files.hpp"

namespace upsweep::cli {

using Word = std::optional<std::string>;

/// An array without its elements.
struct Outline {
  Type type;
  dynamic::Shape shape;
};

/// A call of an operation, as the command line spells it.
struct CallFlags {
  /// The keywords, all parsed.
  dynamic::Keywords parse() const;
  /// `files`, and what `bins` or `place` has if that names a file.
  dynamic::ByRole<std::string> paths() const;
  ReadOptions read_options(dynamic::Role role) const;
  Device device_to_use() const;

  std::string operation;
  dynamic::ByRole<std::string> files;
  Word base;                   ///< What scatter writes into.
  dynamic::Keywords keywords;  ///< Those that need no parsing.
  Word op, init, dtype, bins, fill, bounds, capacity, size, k, place, side, how;
  std::vector<std::string> range, bits, shares, columns;
  Word raw, device, budget;
  std::vector<std::string> outputs{"-"};
  bool plot = false;
};

/// A whole number, 0 or more.
std::size_t parse_count(const std::string& word, std::string_view flag);

/// What scatter writes into when it has no base: `size` slots, each of the shape that goes with one index.
Outline slots_for(const Outline& values, const dynamic::Shape& indices, std::size_t size);

/// Throws unless -o names a file for each of so many results.
void require_outputs(const CallFlags& flags, std::size_t results);

}  // namespace upsweep::cli
