#include "common/capture/logdir.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <time.h>

enum {
    SEARCH_DEPTH = 6,    /* logs/experiment/train/plugins/profile/run is five deep */
    SAME_RUN_GAP_S = 60, /* each host stamps its directory by its own clock, when it is done */
    HOSTS_IN_REMARK = 3,
};

/* A directory with captures or modules in it. */
struct run_directory {
    const char *path;
    bool is_stamped;
    time_t time_s; /* from its name, else of its newest capture */
    ARRAY(const char *) captures, modules;
};

struct logdir_search {
    struct input *input;
    ARRAY(struct run_directory) runs;
    struct dict visited; /* so that links cannot count a directory twice */
    struct dict hosts;   /* of the runs that are taken */
    struct buffer text;
};

static const char *keep_text(struct logdir_search *search)
{
    const char *text = arena_copy(&search->input->arena, buffer_view(&search->text)).data;
    search->text.size = 0;
    return text;
}

static int remark(struct logdir_search *search)
{
    return ARRAY_ADD(&search->input->remarks, keep_text(search));
}

static bool read_stamp(const char *path, time_t *time_s)
{
    struct str name = str_from(path);
    struct tm date = {0};
    while (str_ends(name, "/"))
        name.size--;
    const char *stamp = str_last_part(name, "/").data;
    if (!strptime(stamp, "%Y_%m_%d_%H_%M_%S", &date) &&
        !strptime(stamp, "%Y-%m-%d_%H-%M-%S", &date))
        return false;
    *time_s = timegm(&date);
    return true;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int search_directory(struct logdir_search *search, const char *path, unsigned depth);

static int search_entry(struct logdir_search *search, struct run_directory *run, const char *name,
                        unsigned depth)
{
    struct stat status;
    bool is_new;
    buffer_printf(&search->text, "%s%s%s", run->path, str_ends(str_from(run->path), "/") ? "" : "/",
                  name);
    const char *path = keep_text(search);
    bool is_capture = has_extension(name, "xplane.pb") || has_extension(name, "xplane.riegeli");
    if (stat(path, &status))
        return is_capture ? fail_errno("%s", path) : 0;
    if (S_ISDIR(status.st_mode)) {
        const uint64_t key[] = {status.st_dev, status.st_ino};
        if (!dict_put(&search->visited, STR_OF(key), &is_new))
            return -1;
        return is_new && depth ? search_directory(search, path, depth - 1) : 0;
    }
    if (!is_capture && !is_module_file_name(name))
        return 0;
    if (!S_ISREG(status.st_mode)) { /* opening a FIFO would wait for a writer */
        buffer_printf(&search->text, "%s: left out, as it is not a regular file", path);
        return remark(search);
    }
    if (!is_capture) /* XProf leaves an empty module file to note that there are no modules */
        return status.st_size ? ARRAY_ADD(&run->modules, path) : 0;
    if (!run->is_stamped)
        run->time_s = MAX(run->time_s, status.st_mtime);
    return ARRAY_ADD(&run->captures, path);
}

/* A directory's own run is added after those below it. */
static int search_directory(struct logdir_search *search, const char *path, unsigned depth)
{
    struct run_directory run = {.path = path};
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, compare_entries), result = 0;
    if (count < 0 && (errno != EACCES || !search->visited.values.count))
        return fail_errno("cannot list %s", path);
    if (count < 0) {
        buffer_printf(&search->text, "%s: left out, as it may not be read", path);
        return remark(search);
    }
    run.is_stamped = read_stamp(path, &run.time_s);
    for (int i = 0; i < count; i++) {
        if (!result)
            result = search_entry(search, &run, entries[i]->d_name, depth);
        free(entries[i]);
    }
    free(entries);
    if (!result && (run.captures.count || run.modules.count) && !ARRAY_ADD(&search->runs, run))
        return 0;
    ARRAY_FREE(&run.captures);
    ARRAY_FREE(&run.modules);
    return result ? -1 : memory_check();
}

static int compare_latest_first(const void *first, const void *second)
{
    const struct run_directory *a = first, *b = second;
    if (!a->captures.count != !b->captures.count)
        return a->captures.count ? -1 : 1;
    return a->time_s != b->time_s ? COMPARE(b->time_s, a->time_s) : strverscmp(b->path, a->path);
}

static bool has_only_new_hosts(const struct logdir_search *search, const struct run_directory *run)
{
    ARRAY_EACH (capture, &run->captures)
        if (dict_find(&search->hosts, input_file_stem(*capture)))
            return false;
    return run->captures.count;
}

static bool is_near(const struct run_directory *run, time_t time_s)
{
    return run->is_stamped && llabs(run->time_s - time_s) <= SAME_RUN_GAP_S;
}

static struct str parent_of(const struct run_directory *run)
{
    struct str path = str_from(run->path);
    return str_head(path, path.size - str_last_part(path, "/").size);
}

/* Directories with another parent may be other experiments that were recorded at the same time. */
static bool is_stamped_sibling(const struct run_directory *run, const struct run_directory *latest)
{
    return latest->is_stamped && run->is_stamped && run->captures.count &&
           str_equal(parent_of(run), parent_of(latest));
}

static bool share_a_host(const struct run_directory *a, const struct run_directory *b)
{
    ARRAY_EACH (first, &a->captures)
        ARRAY_EACH (second, &b->captures)
            if (str_equal(input_file_stem(*first), input_file_stem(*second)))
                return true;
    return false;
}

/* A directory that repeats a host of the latest run belongs to an earlier run. `run` belongs with
 * such a directory if their hosts differ and it is stamped nearer to that one than to the latest.
 */
static bool is_nearer_to_earlier_run(const struct logdir_search *search,
                                     const struct run_directory *run)
{
    const struct run_directory *latest = search->runs.items, *end = latest + search->runs.count;
    for (const struct run_directory *earlier = run + 1;
         earlier < end && run->time_s - earlier->time_s < latest->time_s - run->time_s; earlier++)
        if (is_stamped_sibling(earlier, latest) && !has_only_new_hosts(search, earlier))
            return !share_a_host(run, earlier);
    return false;
}

static int take_run(struct logdir_search *search, struct run_directory *run)
{
    struct input *input = search->input;
    size_t directory = ++input->directory_count;
    ARRAY_EACH (capture, &run->captures) {
        bool is_new;
        if (!dict_put(&search->hosts, input_file_stem(*capture), &is_new))
            return -1;
        if (!is_new)
            buffer_printf(&search->text, "%s: left out, as another form of the same host's file",
                          *capture);
        if (is_new ? ARRAY_ADD(&input->files, (struct input_file){*capture, directory, {0}})
                   : remark(search))
            return -1;
    }
    ARRAY_EACH (module, &run->modules)
        if (ARRAY_ADD(&input->modules, (struct input_file){*module, directory, {0}}))
            return -1;
    return 0;
}

/* Ends the remark in `text` by naming the hosts that are only in runs which were left out. */
static int remark_on_missing_hosts(struct logdir_search *search)
{
    size_t missing = 0;
    bool is_new;
    ARRAY_EACH (run, &search->runs)
        ARRAY_EACH (capture, &run->captures)
            if (dict_put(&search->hosts, input_file_stem(*capture), &is_new) && is_new &&
                missing++ < HOSTS_IN_REMARK)
                buffer_printf(&search->text, "%s%s",
                              missing > 1 ? ", " : "; other hosts, not read: ", *capture);
    if (missing > HOSTS_IN_REMARK)
        buffer_printf(&search->text, " and %zu more", missing - HOSTS_IN_REMARK);
    return remark(search);
}

static int take_latest(struct logdir_search *search, const char *path)
{
    size_t taken = 0, left_out = 0;
    struct run_directory *latest = search->runs.items;
    if (latest[search->runs.count - 1].path == path &&
        latest[search->runs.count - 1].captures.count)
        latest[search->runs.count - 1].time_s = INT64_MAX / 2; /* the user named it */
    ARRAY_SORT(&search->runs, compare_latest_first);

    bool has_reached_earlier_run = false;
    ARRAY_EACH (run, &search->runs) {
        bool may_belong = is_stamped_sibling(run, latest) && is_near(run, latest->time_s);
        if (run != latest && may_belong && !has_reached_earlier_run)
            has_reached_earlier_run =
                !has_only_new_hosts(search, run) || is_nearer_to_earlier_run(search, run);
        if (run != latest && (!may_belong || has_reached_earlier_run)) {
            left_out += run->captures.count > 0;
            continue;
        }
        if (take_run(search, run))
            return -1;
        taken++;
    }
    if (taken == 1 && !left_out)
        return 0;
    buffer_printf(&search->text, "reading the latest run, %s", latest->path);
    if (taken > 1)
        buffer_printf(&search->text, ", and its other hosts from %zu %s stamped just before it",
                      taken - 1, taken > 2 ? "directories" : "directory");
    if (left_out)
        buffer_printf(&search->text, "; %zu other %s left out", left_out,
                      left_out > 1 ? "runs are" : "run is");
    return remark_on_missing_hosts(search);
}

static void forget_runs(struct logdir_search *search)
{
    ARRAY_EACH (run, &search->runs) {
        ARRAY_FREE(&run->captures);
        ARRAY_FREE(&run->modules);
    }
    ARRAY_FREE(&search->runs);
}

/* The user named one run directory, whose other hosts may be in its neighbours. */
static int remark_on_neighbours(struct logdir_search *search, const char *path)
{
    time_t time_s;
    if (!read_stamp(path, &time_s))
        return 0;
    size_t remark_count = search->input->remarks.count;
    forget_runs(search);
    buffer_printf(&search->text, "%s/..", path);
    if (search_directory(search, keep_text(search), 1))
        return memory_check();                   /* what is around the input need not be readable */
    search->input->remarks.count = remark_count; /* drops remarks on files that nobody asked for */
    size_t neighbours = 0;
    ARRAY_EACH (run, &search->runs) {
        if (!is_near(run, time_s) || !has_only_new_hosts(search, run))
            run->captures.count = 0;
        neighbours += run->captures.count;
    }
    buffer_printf(&search->text,
                  "%s: name its parent to read the directories stamped seconds apart too", path);
    return neighbours ? remark_on_missing_hosts(search) : 0;
}

int logdir_add(struct input *input, const char *path)
{
    struct logdir_search search = {.input = input};
    int result = search_directory(&search, path, SEARCH_DEPTH);
    if (!result && !search.runs.count)
        result = fail("no *.xplane.pb file is in or under this directory; was the profiler "
                      "started and stopped?");
    if (!result && (take_latest(&search, path) || remark_on_neighbours(&search, path)))
        result = -1;
    forget_runs(&search);
    dict_free(&search.visited);
    dict_free(&search.hosts);
    buffer_free(&search.text);
    return result;
}
