// The lines and the shared memory between a launcher and ulpscope.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vector_types.h>

#include <cstdint>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

namespace {

using std::string;
using Words = std::vector<string>;

// Kernels register themselves before `main` and before ordinary globals exist.
template <class T> T& lasting() {
    static T* value = new T();
    return *value;
}

struct Channel {
    FILE* requests = fdopen(dup(0), "r");
    FILE* answers = fdopen(dup(1), "w");
    char* transfer = nullptr;
    size_t transfer_bytes = 0;
    Channel() { dup2(open("/dev/null", O_RDONLY), 0); }
};

void say(const string& line) {
    fprintf(lasting<Channel>().answers, "@ulpscope %s\n", line.c_str());
    fflush(lasting<Channel>().answers);
}

Words hear() {
    string line;
    for (int c; (c = fgetc(lasting<Channel>().requests)) != '\n'; line += char(c))
        if (c == EOF) _exit(0);
    Words words;
    std::istringstream stream(line);
    for (string word; stream >> word;) words.push_back(word);
    return words;
}

string field(const char* name, uint64_t value) { return string(",\"") + name + "\":" + std::to_string(value); }
string field(const char* name, const void* value) { return field(name, uint64_t(value)); }
string field(const char* name, const string& value) { return string(",\"") + name + "\":\"" + value + "\""; }
string field(const char* name, dim3 value) {
    return string(",\"") + name + "\":[" + std::to_string(value.x) + "," + std::to_string(value.y) + "," +
           std::to_string(value.z) + "]";
}

// Unwinds to `main`. What went wrong is known to ulpscope, and the launcher's own handler might abort.
struct Stop {};

Words ask(const char* verb, const string& fields) {
    say(string("ask {\"verb\":\"") + verb + "\"" + fields + "}");
    Words words = hear();
    if (words.at(0) != "ok") throw Stop();
    return Words(words.begin() + 1, words.end());
}

uint64_t number(const Words& words, size_t index = 0) { return std::stoull(words.at(index)); }

char* transfer(size_t bytes) {
    Channel& channel = lasting<Channel>();
    if (bytes > channel.transfer_bytes) {
        int file = open(ask("share", field("bytes", bytes)).at(0).c_str(), O_RDWR);
        channel.transfer_bytes = lseek(file, 0, SEEK_END);
        channel.transfer = (char*)mmap(nullptr, channel.transfer_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
    }
    return channel.transfer;
}

}  // namespace
