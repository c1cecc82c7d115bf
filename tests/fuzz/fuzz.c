/* The libFuzzer targets. Each gives its input to the programs that parse that kind of file, whose
 * mains are linked in under other names; tests/fuzz/run.sh builds them. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/bytes/riegeli.h"
#include "common/bytes/wire.h"

typedef int program_main(int argc, char **argv);
program_main xspace_cat_main, xkernels_main, xopprof_main, xstep_main, xhlo_main;

#define INPUT "/proc/self/fd/100"
enum { INPUT_FD = 100, MAX_WORDS = 16 };

static const struct command {
    const char *targets;
    program_main *run;
    const char *options[5];
} commands[] = {
    {"capture stream riegeli", xspace_cat_main, {"-Otsv", "-c+stat:id"}},
    {"capture stream", xspace_cat_main, {"-Otrace", "--from=1ns"}},
    {"capture stream", xspace_cat_main, {"-Oxspace"}},
    {"capture stream", xspace_cat_main, {"--check", "-Otable"}},
    {"capture stream table", xkernels_main, {"-c+p50_ns", "-Ocsv"}},
    {"capture stream table", xkernels_main, {"-Opb", "--by=op"}},
    {"capture stream table", xopprof_main, {"-Otable"}},
    {"capture stream table", xopprof_main, {"-Osvg", "--by=scope", "--baseline=" INPUT}},
    {"capture stream", xopprof_main, {"-Oop-profile"}},
    {"capture stream table", xstep_main, {"-Otable"}},
    {"capture stream table", xstep_main, {"--summary"}},
    {"capture stream", xstep_main, {"--gaps"}},
    {"capture stream", xstep_main, {"--select=0-1"}},
    {"capture stream hlo", xhlo_main, {"--instructions"}},
    {"hlo", xhlo_main, {"--text"}},
    {"hlo", xhlo_main, {"--memory"}},
    {"hlo", xhlo_main, {"--dot"}},
};

/* Takes the library's place, so that a changed Riegeli file still gets past its hashes. All are
 * then that of the first block header, which is the file's magic; run.sh makes the seeds so. */
uint64_t HighwayHash64(const uint64_t *key, const char *bytes, uint64_t size)
{
    (void)key;
    (void)bytes;
    (void)size;
    return load_le64(RIEGELI_MAGIC);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *target = getenv("FUZZ_TARGET");
    int fd = memfd_create("input", 0);
    if (!target || fd < 0 || file_write(fd, (struct str){(const char *)data, size}) ||
        dup2(fd, INPUT_FD) < 0)
        abort();
    close(fd);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *words[MAX_WORDS] = {"fuzz", "-qj1", "-o/dev/null", INPUT};
        int count = 4;
        for (const char *const *option = commands[i].options; *option; option++)
            words[count++] = *option;
        if (strstr(commands[i].targets, target) &&
            commands[i].run(count, (char **)words) > STATUS_NOTHING)
            abort();
    }
    return 0;
}
