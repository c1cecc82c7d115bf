#include "common/model/ops/peaks.h"

static struct xvalue stat_named(const struct xplane *plane, const char *name)
{
    struct xstats stats = xplane_stats(plane);
    for (struct xstat stat; xstats_next(&stats, &stat);)
        if (str_is(stat.metadata->name, name))
            return xstat_value(&stats, &stat);
    return (struct xvalue){0};
}

static double number_named(const struct xplane *plane, const char *name)
{
    double number = xvalue_real(stat_named(plane, name), 0);
    return number > 0 && number < 1e18 ? number : 0;
}

/* Dense 16-bit flops of one core in one cycle, or 0. */
static double flops_per_cycle(const struct xplane *plane)
{
    static const struct {
        double capability, flops;
    } nvidia[] = {{120, 1024}, {100, 8192}, {90, 4096}, {86, 1024}, {80, 2048},
                  {70, 1024},  {50, 256},   {30, 384},  {20, 64}};
    static const struct {
        const char *name;
        double capability, flops;
    } amd[] = {
        {"gfx908", 90, 1024}, {"gfx90a", 90, 1024}, {"gfx942", 94, 2048}, {"gfx950", 95, 4096}};
    double capability =
        10 * number_named(plane, "compute_cap_major") + number_named(plane, "compute_cap_minor");
    struct str vendor = stat_named(plane, "device_vendor").text; /* early writers had only NVIDIA */
    struct str device = stat_named(plane, "gpu_device_name").text;

    for (size_t i = 0; i < COUNT_OF(amd) && str_is_nocase(vendor, "AMD"); i++)
        if (str_contains(device, "gfx") ? str_contains(device, amd[i].name)
                                        : capability == amd[i].capability)
            return amd[i].flops;
    for (size_t i = 0; i < COUNT_OF(nvidia) && (!vendor.size || str_is_nocase(vendor, "Nvidia"));
         i++)
        if (capability >= nvidia[i].capability)
            return nvidia[i].flops;
    return 0;
}

struct peaks peaks_of(const struct xplane *plane)
{
    struct peaks peaks = {.flops_per_s = number_named(plane, "peak_teraflops_per_second") * 1e12,
                          .bytes_per_s =
                              number_named(plane, "peak_hbm_bw_gigabytes_per_second") * 1e9};
    double clock_hz = number_named(plane, "clock_rate") * 1e3;
    if (!peaks.flops_per_s)
        peaks.flops_per_s = number_named(plane, "core_count") * clock_hz * flops_per_cycle(plane);
    if (!peaks.bytes_per_s)
        peaks.bytes_per_s = number_named(plane, "memory_bandwidth");
    return peaks;
}
