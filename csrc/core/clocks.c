/* A clock is a tree over the digits of its keys. A join skips the subtrees that two clocks share.
 */
#include "core/clocks.h"

enum { DIGIT_BITS = 3, BRANCHES = 1 << DIGIT_BITS };

struct rt_clock {
    int64_t references;
    union {
        rt_clock *children[BRANCHES];
        uint64_t times[BRANCHES]; /* at height zero */
    };
};

rt_clocks rt_clocks_for(uint64_t key_count)
{
    int height = 0;
    while (key_count >>= DIGIT_BITS)
        height++;
    return (rt_clocks){.height = height};
}

static int digit(uint64_t key, int height) { return (key >> height * DIGIT_BITS) % BRANCHES; }

static rt_clock *retained(rt_clock *node)
{
    if (node)
        node->references++;
    return node;
}

static void release(rt_clock *node, int height)
{
    if (!node || --node->references)
        return;
    for (int i = 0; height && i < BRANCHES; i++)
        release(node->children[i], height - 1);
    free(node);
}

/* Takes over the references to its children. */
static rt_clock *new_node(rt_clocks *all, const rt_clock *contents, int height)
{
    rt_clock *node = malloc(sizeof *node);
    if (node) {
        *node = *contents;
        node->references = 1;
        return node;
    }
    all->is_out_of_memory = true;
    for (int i = 0; height && i < BRANCHES; i++)
        release(contents->children[i], height - 1);
    return NULL;
}

uint64_t rt_clock_time(const rt_clocks *all, const rt_clock *clock, uint64_t key)
{
    for (int height = all->height; clock && height; height--)
        clock = clock->children[digit(key, height)];
    return clock ? clock->times[digit(key, 0)] : 0;
}

void rt_clock_advance(rt_clocks *all, rt_clock **clock, uint64_t key, uint64_t time)
{
    if (rt_clock_time(all, *clock, key) >= time)
        return;
    for (int height = all->height;; height--) {
        if (!*clock || (*clock)->references > 1) {
            rt_clock contents = *clock ? **clock : (rt_clock){0};
            for (int i = 0; height && i < BRANCHES; i++)
                retained(contents.children[i]);
            release(*clock, height);
            if (!(*clock = new_node(all, &contents, height)))
                return;
        }
        if (!height)
            break;
        clock = &(*clock)->children[digit(key, height)];
    }
    (*clock)->times[digit(key, 0)] = time;
}

/* A new reference, to one of the two if it is nowhere earlier than the other. */
static rt_clock *joined(rt_clocks *all, rt_clock *a, rt_clock *b, int height)
{
    if (!a || !b || a == b)
        return retained(a ? a : b);
    rt_clock contents = {0};
    for (int i = 0; i < BRANCHES; i++)
        if (height)
            contents.children[i] = joined(all, a->children[i], b->children[i], height - 1);
        else
            contents.times[i] = a->times[i] > b->times[i] ? a->times[i] : b->times[i];
    rt_clock *same = !memcmp(contents.times, b->times, sizeof b->times)   ? b
                     : !memcmp(contents.times, a->times, sizeof a->times) ? a
                                                                          : NULL;
    if (!same)
        return new_node(all, &contents, height);
    for (int i = 0; height && i < BRANCHES; i++)
        release(contents.children[i], height - 1);
    return retained(same);
}

void rt_clock_join(rt_clocks *all, rt_clock **clock, rt_clock *other)
{
    if (!other || other == *clock)
        return;
    rt_clock *result = joined(all, *clock, other, all->height);
    release(*clock, all->height);
    *clock = result;
}

void rt_clock_clear(const rt_clocks *all, rt_clock **clock)
{
    release(*clock, all->height);
    *clock = NULL;
}
