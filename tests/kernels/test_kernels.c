/* Runs every check of harness.h. `test_kernels --bench [NAME]` times the entries instead. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "check.h"
#include "harness.h"

typedef void (*any_function)(void);

enum {
    ENTRIES = sizeof(kernels) / sizeof(any_function),
    MOST_CHECKS = 256,
    MOST_BLOCKS = 256,
    GUARD_BYTES = 64,
    UNTOUCHED = 0xA5,
    TIMED_ROUNDS = 8,
    TIMED_BATCHES = 32,
    BATCH_CALLS = 8
};

typedef struct check {
    const char *name;
    check_function *run;
    int64_t rounds;
} check;

/* One round on one instruction set. */
typedef struct trial {
    instruction_set set;
    int64_t turn;
    random_stream stream;
    arena scratch;
    struct allocation {
        uint8_t *memory;
        size_t bytes, slack;
        bool is_output; /* Then it has a guard at each end. */
    } blocks[MOST_BLOCKS];
    int block_count;
} trial;

static check checks[MOST_CHECKS];
static int check_count;
static trial expected, found, *now;
static bool timing;
static struct entry {
    const char *name;
    const check *called_by;
    double ns[INSTRUCTION_SETS];
} entries[ENTRIES], *called;
static const check *running;
static int64_t calls, batch_start, least_ns;

void add_check(const char *name, check_function *run, int64_t rounds)
{
    if (check_count == MOST_CHECKS)
        abort();
    checks[check_count++] = (check){name, run, rounds};
}

void begin_call(size_t offset, const char *name)
{
    called = &entries[offset / sizeof(any_function)];
    called->name = name;
    called->called_by = running;
    calls = 0;
    least_ns = INT64_MAX;
}

bool next_call(void)
{
    if (!timing)
        return calls++ == 0;
    if (calls % BATCH_CALLS == 0) {
        int64_t time = clock_ns(CLOCK_MONOTONIC);
        least_ns = calls ? minimum(least_ns, time - batch_start) : least_ns;
        batch_start = time;
    }
    if (calls++ < TIMED_BATCHES * BATCH_CALLS)
        return true;
    called->ns[now->set] += (double)least_ns / BATCH_CALLS / TIMED_ROUNDS;
    return false;
}

int64_t below(int64_t limit)
{
    return (int64_t)(random_bits(&now->stream) % (uint64_t)limit);
}

double within(double reach)
{
    return reach * ((double)below(2000001) / 1000000 - 1);
}

int64_t any_length(int64_t most, int64_t usual)
{
    return timing ? usual : 1 + now->turn % most;
}

int64_t any_kind(int64_t limit, int64_t usual)
{
    return timing ? usual : below(limit);
}

arena *scratch(void)
{
    return &now->scratch;
}

static uint8_t *add_block(size_t whole, size_t bytes, size_t slack, bool is_output)
{
    void *memory = NULL;
    assert_true(now->block_count < MOST_BLOCKS && posix_memalign(&memory, 64, whole) == 0);
    now->blocks[now->block_count++] = (struct allocation){memory, bytes, slack, is_output};
    return memory;
}

void *noise(size_t bytes)
{
    size_t skew = (bytes & -bytes) % 64;
    uint8_t *data = add_block(skew + bytes, bytes, 0, false) + skew;
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        const uint64_t lowest = UINT64_MAX / 255, choice = random_bits(&now->stream);
        const uint64_t extreme = (choice & lowest) * 255, white = (choice >> 1 & lowest) * 255;
        const uint64_t bits = (random_bits(&now->stream) & ~extreme) | (white & extreme);
        memcpy(data + at, &bits, minimum(sizeof bits, (int64_t)(bytes - at)));
    }
    return data;
}

float *noise_floats(size_t count)
{
    float *values = noise(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = ldexpf((float)within(1), (int)below(20) - 10);
    return values;
}

void *output_with_slack(size_t bytes, size_t slack)
{
    size_t whole = GUARD_BYTES + bytes + slack + GUARD_BYTES;
    return (uint8_t *)memset(add_block(whole, bytes, slack, true), UNTOUCHED, whole) + GUARD_BYTES;
}

void *output(size_t bytes)
{
    return output_with_slack(bytes, 0);
}

static void clear(trial *self)
{
    while (self->block_count)
        free(self->blocks[--self->block_count].memory);
    arena_reset(&self->scratch);
}

static void run_round(trial *self, instruction_set set, int64_t turn)
{
    clear(self);
    now = self;
    self->set = set;
    self->turn = turn;
    self->stream = random_open(0, 0, 0, turn);
    running->run(kernels_for(set), turn);
}

static void compare_outputs(void)
{
    assert_int_equal(found.block_count, expected.block_count);
    for (int i = 0, number = 0; i < found.block_count; i++) {
        const struct allocation *ours = &found.blocks[i], *theirs = &expected.blocks[i];
        if (!ours->is_output)
            continue;
        const size_t end = GUARD_BYTES + ours->bytes;
        number++;
        memcpy(ours->memory + end, theirs->memory + end, ours->slack);
        if (memcmp(ours->memory, theirs->memory, end + ours->slack + GUARD_BYTES) == 0)
            continue;
        size_t at = 0;
        while (ours->memory[at] == theirs->memory[at])
            at++;
        fail_msg("%s, round %d, output %d: byte %d of %zu is %d, and the reference has %d",
                 cpu_instruction_set_name(found.set), (int)found.turn, number,
                 (int)at - GUARD_BYTES, ours->bytes, ours->memory[at], theirs->memory[at]);
    }
}

static any_function entry_of(instruction_set set, size_t index)
{
    any_function function;
    memcpy(&function, (const char *)kernels_for(set) + index * sizeof function, sizeof function);
    return function;
}

/* Whether the set has a version of its own. */
static bool replaces(instruction_set set, size_t index)
{
    bool own = cpu_supports(set);
    for (instruction_set lower = 0; own && lower < set; lower++)
        own = !cpu_supports(lower) || entry_of(lower, index) != entry_of(set, index);
    return own;
}

static bool concerns(instruction_set set)
{
    for (size_t index = 0; index < ENTRIES; index++) {
        if (entries[index].called_by == running && replaces(set, index))
            return true;
    }
    return false;
}

static void run_check(void **state)
{
    running = *state;
    bool compared = true;
    for (int64_t turn = 0; compared && turn < (timing ? TIMED_ROUNDS : running->rounds); turn++) {
        run_round(&expected, INSTRUCTIONS_SCALAR, turn);
        compared = timing;
        for (instruction_set set = INSTRUCTIONS_SCALAR + 1; set < INSTRUCTION_SETS; set++) {
            if (!concerns(set))
                continue;
            run_round(&found, set, turn);
            compared = true;
            if (!timing)
                compare_outputs();
        }
    }
}

TEST(every_entry_has_a_reference_and_a_check)
{
    for (size_t index = 0; index < ENTRIES; index++) {
        if (!entry_of(INSTRUCTIONS_SCALAR, index) || !entries[index].name)
            fail_msg("entry %zu of the table, after %s, has no %s", index,
                     index ? entries[index - 1].name : "none",
                     entries[index].name ? "reference" : "check");
    }
}

static void print_times(const char *name)
{
    timing = true;
    for (int i = 0; i < check_count; i++) {
        if (!strstr(checks[i].name, name))
            continue;
        memset(entries, 0, sizeof entries);
        run_check(&(void *){&checks[i]});
        for (size_t index = 0; index < ENTRIES; index++) {
            const struct entry *each = &entries[index];
            for (instruction_set set = 0; each->name && set < INSTRUCTION_SETS; set++) {
                if (replaces(set, index))
                    printf("%-28s %-7s %10.1f ns %6.1fx\n", each->name,
                           cpu_instruction_set_name(set), each->ns[set],
                           each->ns[INSTRUCTIONS_SCALAR] / each->ns[set]);
            }
        }
    }
}

int main(int count, char **arguments)
{
    int failures = 0;
    if (count > 1 && strcmp(arguments[1], "--bench") == 0) {
        print_times(count > 2 ? arguments[2] : "");
    } else {
        struct CMUnitTest tests[MOST_CHECKS + 1];
        for (int i = 0; i < check_count; i++)
            tests[i] = (struct CMUnitTest){checks[i].name, run_check, .initial_state = &checks[i]};
        tests[check_count] =
            (struct CMUnitTest)cmocka_unit_test(every_entry_has_a_reference_and_a_check);
        failures = _cmocka_run_group_tests("kernels", tests, check_count + 1, NULL, NULL);
    }
    for (int i = 0; i < 2; i++) {
        clear(i ? &found : &expected);
        arena_free(i ? &found.scratch : &expected.scratch);
    }
    return failures;
}
