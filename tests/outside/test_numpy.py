import itertools

import numpy as np
from support import BUILD, DEVICES, OutsideTest


class AgainstNumPy(OutsideTest):
    def check(self, x, device):
        x.tofile(self.folder / "input")
        self.succeed(BUILD / "bin/on-files", device, x.dtype.name, cwd=self.folder)

        def expect(name, expected, dtype=x.dtype, tolerance=0):
            actual, expected = np.fromfile(self.folder / name, dtype), np.ravel(expected).astype(dtype)
            if tolerance:
                np.testing.assert_allclose(actual, expected, rtol=tolerance, err_msg=name)
            else:
                np.testing.assert_array_equal(actual, expected, err_msg=name)

        real = x.dtype.kind == "f"
        wide = x.astype(np.float64) if real else x
        for op in (np.add, np.minimum, np.maximum, np.logaddexp if real else np.bitwise_xor):
            tolerance = max(2 * np.finfo(x.dtype).eps, 1e-10) if op is np.logaddexp else 0
            expect(f"{op.__name__}.accumulate", op.accumulate(wide, dtype=wide.dtype), tolerance=tolerance)
            expect(f"{op.__name__}.reduce", op.reduce(wide, dtype=wide.dtype), tolerance=tolerance)
        for function in (np.argmin, np.argmax, np.count_nonzero, np.flatnonzero):
            expect(function.__name__, function(x), np.int64)
        samples = x[~np.isnan(x)].astype(np.float64)
        expect("even", np.histogram(samples, 37, (-2.9, 101))[0], np.int64)
        expect("uneven", np.histogram(samples, [-100, -0.25, 0, 0, 1.75, 3, 1e19])[0], np.int64)
        expect("partition", np.concatenate([x[x > 1], x[~(x > 1)]]))

    def test_integers_wrap(self):
        random = np.random.default_rng(1)
        for dtype, device in itertools.product((np.int8, np.uint64), DEVICES):
            limits = np.iinfo(dtype)
            self.check(random.integers(limits.min, limits.max, 150_001, dtype, endpoint=True), device)

    def test_floats_with_infinities_and_nan(self):
        random = np.random.default_rng(2)
        for dtype, device in itertools.product((np.float16, np.float64), DEVICES):
            x = (random.integers(-12, 13, 150_001) / 4).astype(dtype)  # Sums of quarters are exact in any order.
            self.check(x, device)
            x[[90_000, 120_000, 140_000]] = -np.inf, np.inf, np.nan
            with np.errstate(invalid="ignore"):
                self.check(x, device)
