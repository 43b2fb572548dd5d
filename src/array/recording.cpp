#include "upsweep/array/recording.hpp"

#include "array/explanation.hpp"
#include "array/memory.hpp"
#include "base/refuse.hpp"
#include "runtime/runtime.hpp"

namespace upsweep {

using Recorded = detail::HeldOn<detail::Script>;

Recording::Recording(const Device& device, detail::Callback<> work)
    : script_(new Recorded(device, runtime_of(device).note(work))) {}

void Recording::replay() const {
  if (detail::is_explaining()) refuse("explain() cannot see into a replay", "give it the function that was recorded.");
  const auto& recorded = static_cast<const Recorded&>(*script_.get());
  runtime_of(recorded.device).replay(recorded.held);
}

}  // namespace upsweep
