// Follows the user's source, and calls the host function ULPSCOPE_LAUNCHER whatever its parameters are.

#include <string>
#include <type_traits>
#include <utility>

struct __half;
struct __nv_bfloat16;

namespace ulpscope_glue {

template <class T> std::string format() {
    if (std::is_same<T, __half>::value) return "f16";
    if (std::is_same<T, __nv_bfloat16>::value) return "bf16";
    if (std::is_same<T, float>::value) return "f32";
    if (std::is_same<T, double>::value) return "f64";
    return "";
}

// How ulpscope is told of a parameter: `f32`, `i64`, `*f16`, `*` for any other pointer, `stream`, or a size.
template <class T> std::string kind() {
    static_assert(std::is_trivially_copyable<T>::value, "a launcher takes only pointers, numbers and plain structs");
    if (std::is_same<T, cudaStream_t>::value) return "stream";
    if (std::is_pointer<T>::value) return "*" + format<std::remove_cv_t<std::remove_pointer_t<T>>>();
    if (std::is_same<T, bool>::value) return "bool";
    if (std::is_integral<T>::value || std::is_enum<T>::value)
        return (std::is_unsigned<T>::value ? "u" : "i") + std::to_string(8 * sizeof(T));
    return format<T>().empty() ? std::to_string(sizeof(T)) : format<T>();
}

template <class R, class... P> std::string kinds(R (*)(P...)) {
    std::string all;
    for (const std::string& own : {kind<std::decay_t<P>>()...}) all += " " + own;
    return all;
}

template <class R, class... P, size_t... I> R apply(R (*function)(P...), void** values, std::index_sequence<I...>) {
    return function(*static_cast<std::decay_t<P>*>(values[I])...);
}

template <class R, class... P> cudaError_t call(R (*function)(P...), void** values) {
    ulpscope_glue::apply(function, values, std::index_sequence_for<P...>());
    return cudaSuccess;
}

template <class... P> cudaError_t call(cudaError_t (*function)(P...), void** values) {
    return ulpscope_glue::apply(function, values, std::index_sequence_for<P...>());
}

}  // namespace ulpscope_glue

std::string ulpscope_parameters() { return ulpscope_glue::kinds(ULPSCOPE_LAUNCHER); }

cudaError_t ulpscope_call(void** values) { return ulpscope_glue::call(ULPSCOPE_LAUNCHER, values); }
