// The loop that a C programmer would write: glibc's f32 FUNCTION against its f64 one, maximum only.
// It takes every STRIDE-th run of 4096 inputs, and prints the largest error.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define JOIN(name, suffix) name##suffix
#define NARROW(name) JOIN(name, f)

int main(void) {
    double worst = 0;
#pragma omp parallel for schedule(dynamic, 16) reduction(max : worst)
    for (uint32_t run = 0; run < 1 << 20; run += STRIDE) {
        for (uint32_t offset = 0; offset < 4096; offset++) {
            uint32_t bits = run << 12 | offset;
            float x;
            memcpy(&x, &bits, sizeof x);
            double got = NARROW(FUNCTION)(x), want = FUNCTION(x), scale;
            uint64_t exponent;
            memcpy(&exponent, &want, sizeof want);
            exponent = exponent >> 52 & 0x7ff;
            exponent = (2046 + 23 - (exponent < 1023 - 126 ? 1023 - 126 : exponent)) << 52;
            memcpy(&scale, &exponent, sizeof scale);
            double error = fabs(got - want) * scale;
            if (isfinite(error) && error > worst) worst = error;
        }
    }
    printf("%g\n", worst);
}
