#include "gil.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <thread>

namespace upsweep::python {
namespace {

std::atomic<int> working_threads = 0;

}  // namespace

void await_work_at_exit() {
  pthread_atfork(nullptr, nullptr, [] { working_threads = 0; });
  Py_AtExit([] {
    // The compilers' static objects go next. The wait has a limit, in case a thread is waiting for one that sleeps.
    constexpr int most_milliseconds = 5000;
    for (int waited = 0; working_threads > 0 && waited < most_milliseconds; ++waited)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
}

void sleep_for_good() {
  while (true) pause();
}

void WithoutGil::release() {
  ++working_threads;
  state_ = PyEval_SaveThread();
}

void WithoutGil::acquire() {
  --working_threads;
  entering_python([&] { PyEval_RestoreThread(state_); });
}

void WithoutGil::with_gil(detail::Callback<> function) {
  acquire();
  const std::unique_ptr<WithoutGil, void (*)(WithoutGil*)> again(this, [](WithoutGil* self) { self->release(); });
  entering_python(function);
}

}  // namespace upsweep::python
