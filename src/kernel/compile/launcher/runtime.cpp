// Stands in for the CUDA runtime. Device memory and launches are ulpscope's: this only passes requests on.
// A call that is not here stays unbound, and the dynamic loader names it if the launcher reaches it.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <map>

#include "channel.h"

std::string ulpscope_parameters();
cudaError_t ulpscope_call(void** values);

namespace {

struct Symbol {
    const char* fatbin;
    string name;
    Words loaded;
    size_t shared_limit;
};
using Symbols = std::map<const void*, Symbol>;

struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
};
using Configurations = std::vector<Configuration>;

// What a launch may ask for until cudaFuncSetAttribute raises it.
constexpr size_t DEFAULT_SHARED_LIMIT = 48 << 10;

// A kernel's number, architecture and parameter sizes; or the number of a variable's module.
Symbol& load(const void* address, const char* verb) {
    Symbol& symbol = lasting<Symbols>().at(address);
    if (symbol.loaded.empty()) {
        uint64_t bytes;
        memcpy(&bytes, symbol.fatbin + 8, 8);
        bytes += 16;
        memcpy(transfer(bytes), symbol.fatbin, bytes);
        symbol.loaded = ask(verb, field("name", symbol.name) + field("bytes", bytes));
    }
    return symbol;
}

void enrol(void** module, const void* address, const char* name) {
    lasting<Symbols>()[address] = Symbol{(const char*)module, name, {}, DEFAULT_SHARED_LIMIT};
}

cudaError_t launch(const void* function, dim3 grid, dim3 block, void** values, size_t shared_bytes) {
    Symbol& kernel = load(function, "entry");
    string params;
    for (size_t index = 2; index < kernel.loaded.size(); index++) {
        params += params.empty() ? "\"" : ",\"";
        for (size_t place = 0; place < number(kernel.loaded, index); place++) {
            char digits[3];
            snprintf(digits, sizeof digits, "%02x", ((unsigned char*)values[index - 2])[place]);
            params += digits;
        }
        params += "\"";
    }
    ask("launch", field("entry", number(kernel.loaded)) + field("grid", grid) + field("block", block) +
                      field("shared_bytes", shared_bytes) + field("shared_limit", kernel.shared_limit) +
                      ",\"params\":[" + params + "]");
    return cudaSuccess;
}

bool is_on_device(const void* address) { return uint64_t(address) >> 56 != 0; }

cudaError_t copy(void* to, const void* from, size_t bytes) {
    if (bytes == 0) return cudaSuccess;
    if (!is_on_device(from)) memmove(transfer(bytes), from, bytes);
    char* passing = transfer(bytes);
    if (is_on_device(from)) ask("read", field("address", from) + field("bytes", bytes));
    if (is_on_device(to)) ask("write", field("address", to) + field("bytes", bytes));
    if (!is_on_device(to)) memmove(to, passing, bytes);
    return cudaSuccess;
}

cudaError_t copy_symbol(const char* verb, const void* address, size_t bytes, size_t offset) {
    Symbol& variable = lasting<Symbols>().at(address);
    ask(verb, field("module", number(variable.loaded)) + field("name", variable.name) + field("bytes", bytes) +
                  field("offset", offset));
    return cudaSuccess;
}

int attribute(cudaDeviceAttr which) { return number(ask("attribute", field("number", uint64_t(which)))); }

template <class T> cudaError_t give(T* place, T value) {
    *place = value;
    return cudaSuccess;
}

}  // namespace

// A runtime call, and its twin for code that is built with a default stream for each thread.
#define TWIN(name, suffix) asm(".globl " #name #suffix "\n.set " #name #suffix ", " #name);
// Every launch has ended by the time that it returns, so streams and events have nothing to do.
#define IDLE(name) asm(".globl " #name "\n.set " #name ", ulpscope_succeed");

extern "C" {

cudaError_t ulpscope_succeed() { return cudaSuccess; }
IDLE(__cudaRegisterFatBinaryEnd) IDLE(__cudaUnregisterFatBinary) IDLE(__cudaInitModule)
IDLE(cudaGetLastError) IDLE(cudaPeekAtLastError) IDLE(cudaSetDevice) IDLE(cudaDeviceSynchronize)
IDLE(cudaStreamSynchronize) IDLE(cudaStreamSynchronize_ptsz) IDLE(cudaStreamDestroy) IDLE(cudaStreamWaitEvent)
IDLE(cudaStreamQuery) IDLE(cudaEventRecord) IDLE(cudaEventSynchronize) IDLE(cudaEventDestroy)
IDLE(cudaFuncSetCacheConfig)

void** __cudaRegisterFatBinary(void** wrapper) { return (void**)wrapper[1]; }
void __cudaRegisterFunction(void** module, const char* function, char*, const char* name) { enrol(module, function, name); }
void __cudaRegisterVar(void** module, char* variable, char*, const char* name) { enrol(module, variable, name); }
cudaError_t __cudaGetKernel(const void** kernel, const void* function) { return give(kernel, function); }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, void*) {
    lasting<Configurations>().push_back({grid, block, shared_bytes});
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void** stream) {
    Configuration last = lasting<Configurations>().back();
    lasting<Configurations>().pop_back();
    *grid = last.grid, *block = last.block, *shared_bytes = last.shared_bytes, *stream = nullptr;
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** values, size_t shared, cudaStream_t) {
    return launch(function, grid, block, values, shared);
}
TWIN(cudaLaunchKernel, _ptsz)
asm(".globl __cudaLaunchKernel\n.set __cudaLaunchKernel, cudaLaunchKernel");
TWIN(__cudaLaunchKernel, _ptsz)

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** values) {
    for (unsigned index = 0; index < config->numAttrs; index++)
        if (config->attrs[index].id == cudaLaunchAttributeClusterDimension)
            ask("lacking", field("what", string("cudaLaunchAttributeClusterDimension")));
    return launch(function, config->gridDim, config->blockDim, values, config->dynamicSmemBytes);
}
TWIN(cudaLaunchKernelExC, _ptsz)

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute which, int value) {
    if (which == cudaFuncAttributeMaxDynamicSharedMemorySize) lasting<Symbols>().at(function).shared_limit = value;
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
    Symbol& kernel = load(function, "entry");
    *attributes = cudaFuncAttributes();
    attributes->ptxVersion = attributes->binaryVersion = number(kernel.loaded, 1);
    attributes->maxThreadsPerBlock = attribute(cudaDevAttrMaxThreadsPerBlock);
    attributes->maxDynamicSharedSizeBytes = kernel.shared_limit;
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int block, size_t shared, unsigned) {
    return give(blocks, int(number(ask("occupancy", field("block", uint64_t(block)) + field("shared_bytes", shared)))));
}

cudaError_t cudaMalloc(void** place, size_t bytes) { return give(place, (void*)number(ask("allocate", field("bytes", bytes)))); }
cudaError_t cudaMallocAsync(void** place, size_t bytes, cudaStream_t) { return cudaMalloc(place, bytes); }
TWIN(cudaMallocAsync, _ptsz)

cudaError_t cudaFree(void* address) {
    if (address) ask("free", field("address", address));
    return cudaSuccess;
}
cudaError_t cudaFreeAsync(void* address, cudaStream_t) { return cudaFree(address); }
TWIN(cudaFreeAsync, _ptsz)

cudaError_t cudaMallocHost(void** place, size_t bytes) { return give(place, malloc(bytes)); }
cudaError_t cudaHostAlloc(void** place, size_t bytes, unsigned) { return cudaMallocHost(place, bytes); }
cudaError_t cudaFreeHost(void* address) { return free(address), cudaSuccess; }

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) { return copy(to, from, bytes); }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t) { return copy(to, from, bytes); }
TWIN(cudaMemcpy, _ptds) TWIN(cudaMemcpyAsync, _ptsz)

cudaError_t cudaMemset(void* address, int value, size_t bytes) {
    if (bytes == 0) return cudaSuccess;
    memset(transfer(bytes), value, bytes);
    ask("write", field("address", address) + field("bytes", bytes));
    return cudaSuccess;
}
cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t) { return cudaMemset(address, value, bytes); }
TWIN(cudaMemset, _ptds) TWIN(cudaMemsetAsync, _ptsz)

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind) {
    load(symbol, "module");
    copy(transfer(bytes), from, bytes);
    return copy_symbol("write_symbol", symbol, bytes, offset);
}
cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind, cudaStream_t) {
    return cudaMemcpyToSymbol(symbol, from, bytes, offset, kind);
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind) {
    load(symbol, "module");
    char* passing = transfer(bytes);
    copy_symbol("read_symbol", symbol, bytes, offset);
    return copy(to, passing, bytes);
}

cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) { return give(value, attribute(which)); }
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return give(stream, cudaStream_t()); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return cudaStreamCreate(stream); }
cudaError_t cudaEventCreate(cudaEvent_t* event) { return give(event, cudaEvent_t()); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return cudaEventCreate(event); }
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t, cudaEvent_t) { return give(milliseconds, 0.0f); }
const char* cudaGetErrorString(cudaError_t error) { return error == cudaSuccess ? "no error" : "an error"; }
const char* cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* device, int) {
    *device = cudaDeviceProp();
    strcpy(device->name, "ulpscope");
    device->totalGlobalMem = number(ask("capacity", ""));
    device->major = attribute(cudaDevAttrComputeCapabilityMajor);
    device->minor = attribute(cudaDevAttrComputeCapabilityMinor);
    device->multiProcessorCount = attribute(cudaDevAttrMultiProcessorCount);
    device->warpSize = attribute(cudaDevAttrWarpSize);
    device->maxThreadsPerBlock = attribute(cudaDevAttrMaxThreadsPerBlock);
    device->maxThreadsPerMultiProcessor = attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    device->maxBlocksPerMultiProcessor = attribute(cudaDevAttrMaxBlocksPerMultiprocessor);
    device->sharedMemPerBlock = attribute(cudaDevAttrMaxSharedMemoryPerBlock);
    device->sharedMemPerBlockOptin = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    device->sharedMemPerMultiprocessor = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    device->regsPerBlock = attribute(cudaDevAttrMaxRegistersPerBlock);
    device->regsPerMultiprocessor = attribute(cudaDevAttrMaxRegistersPerMultiprocessor);
    device->l2CacheSize = attribute(cudaDevAttrL2CacheSize);
    for (int axis = 0; axis < 3; axis++) {
        device->maxThreadsDim[axis] = attribute(cudaDeviceAttr(cudaDevAttrMaxBlockDimX + axis));
        device->maxGridSize[axis] = attribute(cudaDeviceAttr(cudaDevAttrMaxGridDimX + axis));
    }
    return cudaSuccess;
}

}  // extern "C"

// `load N` asks for the launcher's parameters. `call N HEX...` gives the bytes of each.
int main() {
    for (;;) {
        Words request = hear();
        string outcome = "done " + request.at(1);
        if (request[0] == "load") {
            say("parameters" + ulpscope_parameters());
        } else {
            std::vector<std::vector<max_align_t>> storage;
            std::vector<void*> values;
            for (auto hex = request.begin() + 2; hex != request.end(); ++hex) {
                storage.emplace_back(hex->size() / sizeof(max_align_t) + 1);
                values.push_back(storage.back().data());
                for (size_t place = 0; 2 * place < hex->size(); place++)
                    ((char*)values.back())[place] = std::stoi(hex->substr(2 * place, 2), nullptr, 16);
            }
            try {
                if (cudaError_t error = ulpscope_call(values.data()))
                    outcome = "raised " + request[1] + " the launcher returned CUDA error " + std::to_string(error);
            } catch (const Stop&) {
                outcome = "fault " + request[1] + " stopped";
            } catch (const std::exception& error) {
                string what = error.what();
                outcome = "raised " + request[1] + " the launcher threw: " + what.substr(0, what.find('\n'));
            }
        }
        say(outcome);
    }
}
