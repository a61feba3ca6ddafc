// Rotary position embeddings: each pair of columns turns by the angle whose cosine and sine the tables hold.
// nvcc-flags: -arch=sm_80 -fmad=false
#include "rows.cuh"

template <bool IS_INTERLEAVED, class T> __device__ void turn(const T* x, const T* cos, const T* sin, T* out, int pairs) {
    x = own_row(x, 2 * pairs), out = own_row(out, 2 * pairs);
    FOR_OWN(pair, pairs) {
        const int first = IS_INTERLEAVED ? 2 * pair : pair, second = first + (IS_INTERLEAVED ? 1 : pairs);
        const float a = x[first], b = x[second], c = own_row(cos, pairs)[pair], s = own_row(sin, pairs)[pair];
        out[first] = T(a * c - b * s);
        out[second] = T(b * c + a * s);
    }
}

template <class... Arguments> __device__ void rope(Arguments... arguments) { turn<false>(arguments...); }
template <class... Arguments> __device__ void rope_interleaved(Arguments... arguments) { turn<true>(arguments...); }

OPERATOR(rope, (const T* x, const T* cos, const T* sin, T* out, int pairs), (x, cos, sin, out, pairs))
OPERATOR(rope_interleaved, (const T* x, const T* cos, const T* sin, T* out, int pairs), (x, cos, sin, out, pairs))
