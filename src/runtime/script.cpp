// How a Runtime notes launches, and replays them.
#include <fmt/format.h>

#include <utility>

#include "base/refuse.hpp"
#include "runtime/log.hpp"
#include "runtime/runtime.hpp"

namespace upsweep::detail {
namespace {

thread_local Script* innermost_script = nullptr;

}  // namespace

Script* Runtime::script() const {
  Script* found = innermost_script;
  while (found != nullptr && found->runtime != this) found = found->outer;
  return found;
}

void Runtime::keep_for_script(const Shared& allocation) const {
  if (Script* noted = script()) noted->arrays.push_back(allocation);
}

std::shared_ptr<Script> Runtime::note(const std::function<void()>& work) {
  if (defers())
    refuse("a Recording was begun while work was being recorded or captured",
           "make it beforehand, and replay it there.");
  auto noted = std::make_shared<Script>(Script{this, new_workspace(true)});
  noted->outer = std::exchange(innermost_script, noted.get());
  const std::unique_ptr<Script, void (*)(Script*)> scope(noted.get(),
                                                         [](Script* ended) { innermost_script = ended->outer; });
  work();
  const std::scoped_lock lock(mutex_);
  noted->bundle = backend_->bundle(noted->launches);
  return noted;
}

void Runtime::replay(const std::shared_ptr<Script>& played) {
  if (Script* noted = script()) {
    noted->launches.insert(noted->launches.end(), played->launches.begin(), played->launches.end());
    return noted->parts.push_back(played);
  }
  static const std::string& name = *new std::string("upsweep::replay");
  const std::scoped_lock lock(mutex_);
  Workspace* const graph = backend_->graph_workspace();
  const bool captured = graph != nullptr;
  if (!captured) throw_pending_fault();
  if (log_settings().launches)
    fmt::print(stderr, "upsweep: {}: replay {} launch(es)\n", name_, played->launches.size());
  as_program(name, [&] {
    if (played->bundle && !captured) return played->bundle();
    for (BoundLaunch& launch : played->launches) {
      if (captured) graph->keep(launch.kernel);
      launch.kernel->launch(*backend_, launch.groups, launch.arguments);
    }
  });
}

}  // namespace upsweep::detail
