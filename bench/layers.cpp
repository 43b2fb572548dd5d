// This file, with its serial loops, is built with -O3 -march=native.
#include "layers.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

namespace bench {
namespace {

using namespace upsweep;
using Floats = std::shared_ptr<const std::vector<float>>;

Floats uniform(std::size_t count, float low, float high) {
  std::vector<float> values(count);
  std::ranges::transform(random_words(count), values.begin(), [&](std::uint32_t word) {
    // Each range scrambles the words in its own way.
    word *= std::bit_cast<std::uint32_t>(high - low) | 1U;
    return low + (high - low) * static_cast<float>(word) * 0x1p-32F;
  });
  return std::make_shared<const std::vector<float>>(std::move(values));
}

template <class T>
Placed placed(const Device& device, std::size_t size, const auto& write) {
  const Array<T> out(device, size);
  const auto results = [out] {
    std::vector<float> floats(out.size() * sizeof(T) / sizeof(float));
    std::memcpy(floats.data(), out.to_vector().data(), floats.size() * sizeof(float));
    return floats;
  };
  return {[=] { write(out); }, [out] { copy(constant(T{}, out.size()), out); }, results};
}

Layer recurrence(std::size_t batch) {
  constexpr std::size_t steps = 4096, width = 1024;
  const std::size_t size = batch * steps * width;
  const Floats a = uniform(size, 0.94F, 1), b = uniform(size, -1, 1);
  const auto ours = [=](const Device& device) {
    return placed<float>(device, size, [=, gates = Array(device, *a), inputs = Array(device, *b)](const auto& out) {
      linear_recurrence(gates, inputs, out, {.axis = Axis({batch, steps, width}, 1)});
    });
  };
  const auto serial_loop = [=](float* h) {
    for (std::size_t row = 0; row < size; row += width) {
      const float *gates = &(*a)[row], *inputs = &(*b)[row];
      if (row / width % steps == 0) {
        std::copy_n(inputs, width, h + row);
        continue;
      }
      for (std::size_t d = 0; d < width; ++d) h[row + d] = gates[d] * h[row - width + d] + inputs[d];
    }
  };
  return {ours, serial_loop, size};
}

Layer complex_recurrence(std::size_t batch) {
  constexpr std::size_t steps = 4096, width = 512;
  const std::size_t size = batch * steps * width;
  const Floats a = uniform(2 * width, 0, 0.7F), b = uniform(2 * size, -1, 1);
  const auto ours = [=](const Device& device) {
    const auto as_complex = [](const Array<float>& parts) {
      const auto join = [](auto real, auto imag) { return Complex{real, imag}; };
      return copy(map(join, strided(parts, 2), strided(parts.slice(1), 2)));
    };
    const auto gates = strided(as_complex({device, *a}), {batch * steps, width}, {0, 1});
    return placed<Complex<float>>(device, size, [=, inputs = as_complex({device, *b})](const auto& out) {
      linear_recurrence(gates, inputs, out, {.axis = Axis({batch, steps, width}, 1)});
    });
  };
  const auto serial_loop = [=](float* h) {
    for (std::size_t row = 0; row < 2 * size; row += 2 * width) {
      const float *gates = a->data(), *inputs = &(*b)[row];
      if (row / (2 * width) % steps == 0) {
        std::copy_n(inputs, 2 * width, h + row);
        continue;
      }
      const float* before = h + row - 2 * width;
      for (std::size_t d = 0; d < 2 * width; d += 2) {
        h[row + d] = gates[d] * before[d] - gates[d + 1] * before[d + 1] + inputs[d];
        h[row + d + 1] = gates[d] * before[d + 1] + gates[d + 1] * before[d] + inputs[d + 1];
      }
    }
  };
  return {ours, serial_loop, 2 * size};
}

Layer mamba(std::size_t batch) {
  constexpr std::size_t width = 1536, states = 16;
  const std::size_t sequences = (batch + 1) / 2, steps = 256 * batch, rows = sequences * steps;
  const Floats u = uniform(rows * width, -2, 2), dt = uniform(rows * width, 0.001F, 0.1F);
  const Floats a = uniform(width * states, -16, -1), b = uniform(rows * states, -1, 2),
               c = uniform(rows * states, -3, 2);
  const auto ours = [=](const Device& device) {
    const auto spread = [&](const Floats& values, std::initializer_list<std::int64_t> strides) {
      return strided(Array(device, *values), {rows, width, states}, strides);
    };
    const auto step = [](auto x, auto delta, auto rate, auto inflow) {
      return std::pair{exp(delta * rate), delta * x * inflow};
    };
    const auto then = [](auto f, auto g) { return std::pair{f.first * g.first, g.first * f.second + g.second}; };
    const auto h = scanned(map(step, spread(u, {width, 1, 0}), spread(dt, {width, 1, 0}), spread(a, {0, states, 1}),
                               spread(b, {states, 0, 1})),
                           monoid(then, std::pair{1.0F, 0.0F}), {.axis = Axis({sequences, steps, width, states}, 1)});
    return placed<float>(
        device, rows * width,
        [=, terms = map([](auto state, auto weight) { return state.second * weight; }, h, spread(c, {states, 0, 1}))](
            const auto& out) { reduce(terms, out, {.axis = Axis({rows * width, states}, 1)}); });
  };
  const auto serial_loop = [=](float* y) {
    std::vector<float> h;
    for (std::size_t i = 0; i < rows * width; ++i) {
      if (i % (steps * width) == 0) h.assign(width * states, 0);
      const std::size_t own = i % width * states, shared = i / width * states;
      float sum = 0;
      for (std::size_t n = 0; n < states; ++n) {
        h[own + n] = std::exp((*dt)[i] * (*a)[own + n]) * h[own + n] + (*dt)[i] * (*u)[i] * (*b)[shared + n];
        sum += h[own + n] * (*c)[shared + n];
      }
      y[i] = sum;
    }
  };
  return {ours, serial_loop, rows * width};
}

Layer entropy(std::size_t batch) {
  constexpr std::size_t words = 151936;
  const std::size_t rows = 8 * batch * batch;
  const Floats logits = uniform(rows * words, -9, 9);
  const auto ours = [=](const Device& device) {
    const auto terms = [](auto x, auto top) { return std::pair{exp(x - top), exp(x - top) * (x - top)}; };
    const auto finish = [](auto sums) { return log(sums.first) - sums.second / sums.first; };
    return placed<float>(device, rows, [=, x = Array(device, *logits), axis = Axis({rows, words}, 1)](const auto& out) {
      reduce(map(terms, x, reduced(x, Op::max, {.axis = axis})), into(out, finish), {.axis = axis});
    });
  };
  const auto serial_loop = [=](float* out) {
    for (std::size_t row = 0; row < rows; ++row) {
      const std::span line(&(*logits)[row * words], words);
      const float top = std::ranges::max(line);
      double sum = 0, weighted = 0;
      for (const float x : line) {
        const float share = std::exp(x - top);
        sum += share;
        weighted += share * (x - top);
      }
      out[row] = static_cast<float>(std::log(sum) - weighted / sum);
    }
  };
  return {ours, serial_loop, rows};
}

Layer row_softmax(std::size_t batch) {
  constexpr std::size_t width = 4096;
  const std::size_t rows = 1024 * batch;
  const Floats logits = uniform(rows * width, -3, 3);
  const auto ours = [=](const Device& device) {
    return placed<float>(device, rows * width, [=, x = Array(device, *logits)](const auto& out) {
      softmax(x, out, {.axis = Axis({rows, width}, 1)});
    });
  };
  const auto serial_loop = [=](float* out) {
    for (std::size_t first = 0; first < rows * width; first += width) {
      const std::span line(&(*logits)[first], width);
      const float top = std::ranges::max(line);
      float sum = 0;
      for (std::size_t i = 0; i < width; ++i) sum += out[first + i] = std::exp(line[i] - top);
      for (std::size_t i = 0; i < width; ++i) out[first + i] *= 1 / sum;
    }
  };
  return {ours, serial_loop, rows * width};
}

}  // namespace

std::vector<NamedLayer> layers() {
  return {{"recurrence", recurrence},
          {"complex", complex_recurrence},
          {"mamba", mamba},
          {"entropy", entropy},
          {"softmax", row_softmax}};
}

bool are_close(const std::vector<float>& actual, const std::vector<float>& expected) {
  const float largest = std::abs(std::ranges::max(expected, {}, [](float x) { return std::abs(x); }));
  return std::ranges::equal(actual, expected, [&](float a, float b) { return std::abs(a - b) <= 1e-4F * largest; });
}

}  // namespace bench
