#pragma once

namespace upsweep::detail {

/// Refers to a callable without owning it, so that passing one never allocates.
template <class... Argument>
class Callback {
 public:
  template <class F>
  Callback(const F& function)
      : function_(&function),
        call_([](const void* erased, Argument... arguments) { (*static_cast<const F*>(erased))(arguments...); }) {}

  void operator()(Argument... arguments) const { call_(function_, arguments...); }

 private:
  const void* function_;
  void (*call_)(const void*, Argument...);
};

}  // namespace upsweep::detail
