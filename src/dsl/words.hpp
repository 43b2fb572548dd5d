// The one place where a record meets its bytes. The IR knows scalars only, so an element is an array of words.
#pragma once

#include <span>

#include "upsweep/dsl/buffer.hpp"

namespace upsweep {

/// The fields' own type where they all agree, otherwise the unsigned integer of the widest.
Type word_type(const Layout& layout);

/// Padding becomes zero. Words may be narrower or wider than fields.
std::vector<Value> to_words(const Record& record, const Layout& layout, Type word);
/// Any non-zero byte is true.
Record from_words(std::span<const Value> words, const Layout& layout);

/// A buffer of any storage. Its alignment is at least its word's.
Buffer declare_buffer(std::string name, const Layout& layout, const Size& size, ir::Access access, ir::Storage storage,
                      std::uint32_t alignment);

}  // namespace upsweep
