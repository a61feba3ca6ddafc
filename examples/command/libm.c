// Serves a function of the C library to ulpscope. docs/protocol.md describes the lines.
//
//     cc -O2 libm.c -o libm -lm
//     ulpscope check --command ./libm --function erf --dtype f32
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static float (*function)(float);

static const char *load(const char *details) {
    char name[64];
    if (sscanf(details, "%*s f32 f32 %63s", name) != 1) return "only f32 to f32 is served";
    function = !strcmp(name, "erf") ? erff : !strcmp(name, "expm1") ? expm1f : NULL;
    return function ? NULL : "only erf and expm1 are served";
}

static const char *run(const char *details) {
    long length, output, input;
    char path[256];
    if (sscanf(details, "%ld %ld %ld %255s", &length, &output, &input, path) != 4) return "a malformed request";
    long bytes = length * sizeof(float);
    float *values = malloc(bytes);
    int file = open(path, O_RDWR);
    int has_read = values && pread(file, values, bytes, input) == bytes;
    for (long i = 0; has_read && i < length; i++) values[i] = function(values[i]);
    int has_written = has_read && pwrite(file, values, bytes, output) == bytes;
    close(file);
    free(values);
    return has_written ? NULL : "cannot use the shared file";
}

int main(void) {
    char verb[8], details[1024];
    long number;
    while (scanf("%7s %ld %1023[^\n]", verb, &number, details) == 3) {
        const char *problem = !strcmp(verb, "load") ? load(details) : run(details);
        if (problem) {
            printf("@ulpscope fault %ld %s\n", number, problem);
        } else {
            printf("@ulpscope done %ld\n", number);
        }
        fflush(stdout);
    }
}
