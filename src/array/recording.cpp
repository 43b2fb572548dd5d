#include "upsweep/array/recording.hpp"

#include "array/explanation.hpp"
#include "base/refuse.hpp"
#include "runtime/runtime.hpp"

namespace upsweep {
namespace {

struct Recorded final : detail::SharedObject {
  Recorded(Device owner, detail::Callback<> work) : device(std::move(owner)), script(runtime_of(device).note(work)) {}

  Device device;
  std::shared_ptr<detail::Script> script;
};

}  // namespace

Recording::Recording(const Device& device, detail::Callback<> work) : script_(new Recorded(device, work)) {}

void Recording::replay() const {
  if (detail::Explanation::current() != nullptr)
    refuse("explain() cannot see into a replay", "give it the function that was recorded.");
  const auto& recorded = static_cast<const Recorded&>(*script_.get());
  runtime_of(recorded.device).replay(recorded.script);
}

}  // namespace upsweep
