/* The libFuzzer targets. Each gives its input to the programs that parse that kind of file, whose
 * mains are linked in under other names; tests/fuzz/run.sh builds them.
 *
 * With $FUZZ_CHECK set, the inputs are seeds: each must be accepted by some command, and each
 * command must accept some seed. */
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
    const char *arguments[5];
} commands[] = {
    {"capture stream riegeli", xspace_cat_main, {"-Otsv", "-c+stat:id", INPUT}},
    {"capture stream", xspace_cat_main, {"-Otrace", "--from=1ns", INPUT}},
    {"capture stream", xspace_cat_main, {"-Oxspace", INPUT}},
    {"capture stream", xspace_cat_main, {"--check", "-Otable", INPUT}},
    {"capture stream table", xkernels_main, {"-c+p50_ns", "-Ocsv", INPUT}},
    {"capture stream table", xkernels_main, {"-Opb", "--by=op", INPUT}},
    {"capture stream table", xopprof_main, {"-Otable", INPUT}},
    {"capture stream table", xopprof_main, {"-Osvg", "--by=scope", "--baseline=" INPUT, INPUT}},
    {"table", xopprof_main, {"--baseline=" INPUT, "seeds/capture/gpu.seed"}},
    {"table", xopprof_main, {"--baseline=" INPUT, "seeds/capture/tpu.seed"}},
    {"capture stream", xopprof_main, {"-Oop-profile", INPUT}},
    {"capture stream table", xstep_main, {"-Otable", INPUT}},
    {"capture stream table", xstep_main, {"--summary", INPUT}},
    {"capture stream", xstep_main, {"--gaps", INPUT}},
    {"capture stream", xstep_main, {"--select=0-1", INPUT}},
    {"capture stream hlo", xhlo_main, {"--instructions", INPUT}},
    {"hlo", xhlo_main, {"--text", INPUT}},
    {"hlo", xhlo_main, {"--memory", INPUT}},
    {"hlo", xhlo_main, {"--dot", INPUT}},
};

/* Replaces the library's hash, so that a mutated Riegeli file still passes its checks. The constant
 * is the file's magic, which is also its first hash. run.sh writes the same into the seeds. */
uint64_t HighwayHash64(const uint64_t *key, const char *bytes, uint64_t size)
{
    (void)key;
    (void)bytes;
    (void)size;
    return load_le64(RIEGELI_MAGIC);
}

static const char *target;
static bool has_accepted[COUNT_OF(commands)];

static void check_commands(void)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!strstr(commands[i].targets, target) || has_accepted[i])
            continue;
        fprintf(stderr, "command %zu (%s) accepts no %s seed\n", i, *commands[i].arguments, target);
        _exit(EXIT_FAILURE);
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    target = getenv("FUZZ_TARGET");
    if (!target || (getenv("FUZZ_CHECK") && atexit(check_commands)))
        abort();
    return 0;
}

static int run_command(const struct command *command)
{
    const char *words[MAX_WORDS] = {"fuzz", "-qj1", "-o/dev/null"};
    int count = 3;
    for (const char *const *word = command->arguments; *word; word++)
        words[count++] = *word;
    int status = command->run(count, (char **)words);
    if (status > STATUS_NOTHING)
        abort();
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool is_accepted = false;
    int fd = memfd_create("input", 0);
    if (fd < 0 || file_write(fd, (struct str){(const char *)data, size}) || dup2(fd, INPUT_FD) < 0)
        abort();
    close(fd);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strstr(commands[i].targets, target) && run_command(&commands[i]) == STATUS_OK)
            is_accepted = has_accepted[i] = true;
    if (!is_accepted && getenv("FUZZ_CHECK")) {
        fprintf(stderr, "no command accepts this %s seed\n", target);
        _exit(EXIT_FAILURE);
    }
    return 0;
}
